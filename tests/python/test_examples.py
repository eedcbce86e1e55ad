"""The programs in examples/, each of which checks its own result."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
#: Each program's size, its busiest kernel, and what it prints once it has its result.
PROGRAMS = {
    "wave_equation": (19, "leapfrog", "change of energy"),
    "spectral_element": (2, "stiffness", "error of u·Au"),
    "conjugate_gradient": (150, "dsymv", "error after"),
}
ARRAY_PACKAGES = {"cpu": "numpy", "opencl": "pyopencl", "cuda": "cupy"}


def printed_by(name: str, store: Path, *options: str) -> str:
    command = [sys.executable, EXAMPLES / f"{name}.py", "--size", str(PROGRAMS[name][0]), *options]
    environment = {**os.environ, "WARPWRIGHT_TUNING_DIR": str(store)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_is_right_and_traced(name: str, device: str, tmp_path: Path) -> None:
    if device not in ARRAY_PACKAGES:
        pytest.skip(f"no arrays live on {device}")
    pytest.importorskip(ARRAY_PACKAGES[device])
    _, kernel, verdict = PROGRAMS[name]
    printed = printed_by(name, tmp_path, "--device", device, "--trace")
    assert verdict in printed
    assert any(line.split()[-3:] == [device, "for", kernel] for line in printed.splitlines())


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_runs_what_it_has_tuned(name: str, tmp_path: Path) -> None:
    assert "tuned to" in printed_by(name, tmp_path, "--tune", "0.1", "--explain")
