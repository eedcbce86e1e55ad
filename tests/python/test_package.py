"""What importing the package costs and offers."""

from __future__ import annotations

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import warpwright as lp

SUBMODULES = [
    "codegen",
    "codegen.result",
    "diagnostic",
    "expression",
    "kernel",
    "kernel.array",
    "kernel.creation",
    "kernel.data",
    "kernel.function_interface",
    "kernel.instruction",
    "kernel.tools",
    "library.reduction",
    "match",
    "options",
    "preprocess",
    "schedule",
    "symbolic",
    "target",
    "target.c",
    "target.c.c_execution",
    "target.cuda",
    "target.execution",
    "target.ispc",
    "target.opencl",
    "target.pyopencl",
    "tools",
    "transform.data",
    "transform.diff",
    "transform.save",
    "translation_unit",
    "type_inference",
    "types",
    "typing",
    "version",
]


def printed_by(code: str) -> str:
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2] / "benchmarks",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_every_public_name_exists() -> None:
    assert [name for name in lp.__all__ if not hasattr(lp, name)] == []
    assert not hasattr(lp, "no_such_name")


@pytest.mark.parametrize("path", SUBMODULES)
def test_a_submodule_is_an_attribute_of_its_parent(path: str) -> None:
    module = importlib.import_module(f"warpwright.{path}")
    assert printed_by(f"import warpwright as lp; print(lp.{path}.__name__)") == module.__name__


def test_compiling_from_text_imports_nothing_heavy() -> None:
    code = """
import sys
before = set(sys.modules)
import warpwright as lp
knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]", [lp.GlobalArg("x", "float32", "n"), ...])
str(lp.generate_code_v2(lp.split_iname(knl, "i", 8)).device_code()), str(knl)
heavy = {"numpy", "pymbolic", "islpy", "pytools", "typing", "dataclasses", "re", "inspect"}
print(sorted(heavy & (set(sys.modules) - before)))"""
    assert printed_by(code) == "[]"


def test_building_the_workloads_imports_nothing() -> None:
    code = """
import sys, warpwright as lp, workloads
before = set(sys.modules)
for workload in workloads.WORKLOADS.values():
    lp.generate_code_v2(workload.build(lp)).device_code()
print(sorted(set(sys.modules) - before))"""
    assert printed_by(code) == "[]"


def test_the_stub_matches_the_extension() -> None:
    pytest.importorskip("mypy")
    command = [sys.executable, "-m", "mypy.stubtest", "warpwright._core", "--concise"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_command_runs() -> None:
    done = subprocess.run(
        [sys.executable, "-m", "warpwright", "devices"], capture_output=True, text=True
    )
    assert done.returncode == 0 and "cpu" in done.stdout.lower()
