"""Threads, forks, the disk cache and the settings."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp


def shifter(step: int = 1) -> Any:
    knl = lp.make_kernel("{[i]: 0<=i<n}", f"y[i] = x[i] + {step}", name="shifter")
    return lp.split_iname(knl, "i", 64, outer_tag="g.0", inner_tag="l.0")


def shifted(step: int = 1) -> Any:
    return shifter(step).executor("cpu")(x=np.zeros(1))[1][0][0]


def run_script(script: str, *launcher: str, **environment: str) -> subprocess.Popen[bytes]:
    prelude = "import os, numpy as np; from test_call_processes import *\n"
    return subprocess.Popen(
        [*launcher, sys.executable, "-c", prelude + script],
        cwd=Path(__file__).parent,
        env=os.environ | environment,
    )


def test_one_executor_from_many_threads() -> None:
    execute = shifter().executor("cpu")

    def work(size: int) -> None:
        x = np.arange(size, dtype=["f4", "f8"][size % 2])
        for _ in range(20):
            assert_array_equal(execute(x=x)[1][0], x + 1)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, [3, 300_001, 64, 500_000, 200_001, 7] * 2))


def test_a_long_kernel_lets_python_run() -> None:
    """The kernel starts first, and can only report 1 if this thread runs while it does."""
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}",
        [
            lp.CInstruction(
                "i",
                """
        volatile int *shared = flags;
        shared[0] = 1;
        if (shared[1]) { shared[2] = 1; break; }
        """,
                assignees="flags[0]",
            )
        ],
        [lp.GlobalArg("flags", np.int32, shape=3), ...],
    )
    flags = np.zeros(3, np.int32)
    worker = threading.Thread(target=lambda: knl.executor("cpu")(flags=flags, n=2**31 - 1))
    worker.start()
    while worker.is_alive() and not flags[0]:
        time.sleep(0)
    flags[1] = 1
    worker.join()
    assert flags[2] == 1


def test_a_forked_child_has_its_own_threads() -> None:
    script = """
execute, x = shifter().executor("cpu"), np.arange(1e6)
execute(x=x)
if os.fork() == 0:
    right = (execute(x=x)[1][0] == x + 1).all() and shifted(5) == 5
    os._exit(0 if right and len(os.listdir("/proc/self/task")) == 3 else 1)
assert os.wait()[1] == 0
"""
    assert run_script(script, WARPWRIGHT_NUM_THREADS="3").wait() == 0


def test_a_forked_child_is_refused_opencl() -> None:
    pytest.importorskip("pyopencl")
    script = """
execute = shifter().executor("opencl")
execute(x=np.zeros(1))
if os.fork() == 0:
    with pytest.raises(lp.LoopyError, match="spawn"):
        execute(x=np.zeros(1))
    os._exit(0)
assert os.wait()[1] == 0
"""
    assert run_script(script).wait() == 0


class CountingCompiler:
    """A `CC` that notes each compilation, with a cache of its own."""

    def __init__(self, folder: Path) -> None:
        self.path, self.log, self.cache = folder / "cc", folder / "cc.log", folder / "cache"
        self.log.touch()
        self.path.write_text('#!/bin/sh\n[ "$1" = --version ] || echo >> "$0.log"\nexec cc "$@"\n')
        self.path.chmod(0o700)

    def count(self) -> int:
        return len(self.log.read_text())

    def entries(self) -> list[Path]:
        return [path for path in self.cache.rglob("*") if path.is_file()]


@pytest.fixture
def compiler(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> CountingCompiler:
    counting = CountingCompiler(tmp_path)
    monkeypatch.setenv("CC", str(counting.path))
    monkeypatch.setenv("WARPWRIGHT_CACHE_DIR", str(counting.cache))
    monkeypatch.delenv("WARPWRIGHT_NO_CACHE", raising=False)
    return counting


def test_the_key_covers_source_and_compiler(compiler: CountingCompiler) -> None:
    assert [shifted(1), shifted(1), shifted(2), compiler.count()] == [1, 1, 2, 2]
    compiler.path.write_text(compiler.path.read_text() + "# a new release\n")
    assert [shifted(1), compiler.count()] == [1, 3]
    assert all(path.stat().st_mode & 0o077 == 0 for path in compiler.cache.rglob("*"))


def test_a_changed_header_is_compiled_again(compiler: CountingCompiler, tmp_path: Path) -> None:
    knl = lp.make_kernel(
        "{:}",
        [lp.CInstruction("", "y[0] = STEP;", assignees="y[0]")],
        [lp.GlobalArg("y", np.int32, shape=1)],
        preambles=[("step", f'#include "{tmp_path}/step.h"')],
    )
    for step in (3, 4):
        (tmp_path / "step.h").write_text(f"#define STEP {step}\n")
        assert_array_equal(knl.executor("cpu")()[1][0], [step])


def test_a_truncated_entry_is_replaced(compiler: CountingCompiler) -> None:
    shifted()
    (entry,) = compiler.entries()
    entry.write_bytes(entry.read_bytes()[:5000])
    assert [shifted(), shifted(), compiler.count()] == [1, 1, 2]


def test_the_cache_tells_apart_the_options_that_pocl_reads(queue: Any, tmp_path: Path) -> None:
    if not queue.device.platform.name.startswith("Portable"):
        pytest.skip("needs PoCL")
    for step in (2, 5):
        script = f"""
store = lp.CInstruction("i", "y[i] = STEP;", assignees="y[i]")
knl = lp.make_kernel("{{[i]: 0<=i<1}}", [store], [lp.GlobalArg("y", np.int32, shape=(1,))])
assert knl.executor("opencl")()[1][0][0] == {step}"""
        flags = {"POCL_EXTRA_BUILD_FLAGS": f"-DSTEP={step}", "WARPWRIGHT_CACHE_DIR": str(tmp_path)}
        assert run_script(script, **flags).wait() == 0


def test_the_cache_can_be_turned_off(
    compiler: CountingCompiler, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("WARPWRIGHT_NO_CACHE", "1")
    assert [shifted(), shifted(), compiler.count(), compiler.entries()] == [1, 1, 2, []]


def test_a_cache_that_cannot_be_written_costs_only_time(compiler: CountingCompiler) -> None:
    compiler.cache.write_text("a file in the folder's place")
    assert [shifted(), shifted(), compiler.count()] == [1, 1, 2]


def test_a_read_only_cache_still_serves_its_entries(compiler: CountingCompiler) -> None:
    shifted(1)
    for path in compiler.cache.rglob("*"):
        path.chmod(0o500)
    # Root ignores permissions, unless it gives up that right.
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    script = "assert [shifted(1), shifted(2), shifted(2)] == [1, 2, 2]"
    assert run_script(script, *drop).wait() == 0
    assert [compiler.count(), len(compiler.entries())] == [3, 1]


def test_many_processes_share_one_cache(compiler: CountingCompiler) -> None:
    script = """
for child in range(32):
    if os.fork() == 0:
        os._exit(int(shifted(1 + child % 2) != 1 + child % 2))
assert not any(os.wait()[1] for _ in range(32))
"""
    assert run_script(script).wait() == 0
    assert len(compiler.entries()) == 2


def test_the_dump_includes_cache_hits(
    compiler: CountingCompiler, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    shifted(4242)
    monkeypatch.setenv("WARPWRIGHT_DUMP", str(tmp_path / "dump"))
    shifted(4242)
    (dumped,) = (tmp_path / "dump").glob("shifter-*.c")
    assert compiler.count() == 1
    assert all(words in dumped.read_text() for words in ("4242", "-O3", "x: float64"))


def test_a_missing_compiler_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(lp.LoopyError, match="no-such-compiler"):
        shifted()


def test_a_failed_build_shows_its_log() -> None:
    knl = lp.make_kernel(
        "{:}",
        [lp.CInstruction("", "y[0] = undeclared_name;", assignees="y[0]")],
        [lp.GlobalArg("y", np.int32, shape=1)],
    )
    with pytest.raises(lp.LoopyError, match=r"error.*undeclared_name"):
        knl()
