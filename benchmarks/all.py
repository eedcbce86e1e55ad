"""Runs every benchmark that this machine can, and prints one table of their summaries.

    python benchmarks/all.py [--quick] [--libs PREFIX] [--logs FOLDER] [WORD ...]

Words select the rows whose feature or interface holds one of them. A benchmark that needs what the
machine lacks is skipped, and its row names that. The status is 1 if any benchmark fails.
"""

from __future__ import annotations

import argparse
import ctypes.util
import functools
import importlib.util
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent


class Benchmark(NamedTuple):
    feature: str
    interface: str
    #: A script of this folder, or the cargo package `warpwright-NAME-benchmark`, with arguments.
    command: str
    #: Further arguments, with which it takes seconds.
    quick: str
    #: Python packages, programs, headers, libraries (`lib…`), devices, and `--libs`.
    needs: str
    #: Matches the lines of its output that go in the table.
    summary: str


LOOPY, MEAN, EVERY_LINE = "loopy islpy pyopencl", "geometric mean", r"\d"
OPENBLAS, FEW = "scipy_openblas32", "--rounds 1 axpy"
LEVELS, ONE_ROUTINE = "all sizes|results differ", "--precision d --routine gemv --size 64"
LIBS = "--libs {libs}/lib"

# fmt: off
BENCHMARKS = [Benchmark(*row) for row in [
    ("compiling, beside loopy", "Python", "speed.py compile", FEW, LOOPY, MEAN),
    ("steps, beside loopy", "Python", "steps.py", "split_iname", LOOPY, MEAN),
    ("counting, beside loopy", "Python", "counting.py", "axpy", LOOPY, MEAN),
    ("ten times the size: time, memory", "Python", "scaling.py", "nests", LOOPY, "ratio|import"),
    ("CPU kernels, beside loopy", "Python", "speed.py run-cpu", FEW, f"{LOOPY} opencl", MEAN),
    ("OpenCL kernels, beside loopy", "Python", "speed.py run-opencl", FEW, f"{LOOPY} opencl", MEAN),
    ("a call, beside loopy", "Python", "speed.py call", "--rounds 1", LOOPY, MEAN),
    ("a call, beside each package", "Python", "call.py", "", "", "µs"),
    ("auto_schedule and einsum", "Python", "scheduling.py", "", "", EVERY_LINE),
    ("CPU products", "Python", "cpu.py products", "64", OPENBLAS, MEAN),
    ("CPU batched products", "Python", "cpu.py batched", "4", f"{OPENBLAS} libxsmm.h", MEAN),
    ("CPU recipes", "Python", "cpu.py kernels", "softmax", "numba halide", MEAN),
    ("GPU bandwidth", "Python", "bandwidth_gpu.py", "dot", "cupy cuda", "GB/s|%"),
    ("GPU products", "Python", "gemm_gpu.py", "1024", "torch cuda", "cuBLAS|e-|mean"),
    ("a traced call", "Python", "trace.py call", "", "", "ns"),
    ("a traced stream", "Python", "trace.py stream", "", "cupy cuda", "a launch|total of"),
    ("compiling and calling", "Rust", "rust", "--quick", "cargo", EVERY_LINE),
    ("BLAS, beside OpenBLAS", "Rust", "blas cpu", ONE_ROUTINE, f"cargo {OPENBLAS}", LEVELS),
    ("BLAS, beside cuBLAS", "Rust", "blas cuda", ONE_ROUTINE, "cargo cuda libcublas", LEVELS),
    ("libblas.so.3, beside OpenBLAS", "C", f"blas cpu {LIBS}", ONE_ROUTINE,
     f"cargo --libs {OPENBLAS}", LEVELS),
    ("libclBLAS.so.2, beside CLBlast", "C", f"blas opencl {LIBS}", ONE_ROUTINE,
     "cargo --libs opencl libclblast", LEVELS),
    ("the sampler", "C", "trace.py pairs {libs}", "", "--libs", "."),
    ("commands", "command line", "commands.py", "--rounds 1 emit", "", "warm"),
    ("the profiler, beside Oclgrind", "command line", "profiler.py",
     "--kernels early_return --no-command", "opencl clang-15 oclgrind", "."),
]]
# fmt: on


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--quick", action="store_true", help="only try each: few cases, and unoptimized Rust"
    )
    parser.add_argument("--libs", type=Path, help="the PREFIX of `scripts/install-libs`")
    parser.add_argument("--logs", type=Path, help="keep each benchmark's whole output here")
    parser.add_argument("words", nargs="*", default=[""])
    options = parser.parse_args()
    chosen = [
        benchmark
        for benchmark in BENCHMARKS
        if any(word in f"{benchmark.feature} {benchmark.interface}" for word in options.words)
    ]
    if not chosen:
        parser.error(f"no benchmark is called {' or '.join(options.words)}")

    print_row("feature", "through", "took", ["result"])
    failures = 0
    for benchmark in chosen:
        start = time.perf_counter()
        succeeded, lines = run(benchmark, options)
        took = f"{time.perf_counter() - start:.0f} s"
        print_row(benchmark.feature, benchmark.interface, took, lines)
        failures += not succeeded
    return min(failures, 1)


def run(benchmark: Benchmark, options: argparse.Namespace) -> tuple[bool, list[str]]:
    """Whether all went well, and the lines for the table."""
    needs = benchmark.needs.split()
    if missing := [it for it in needs if not (options.libs if it == "--libs" else has(it))]:
        return True, [f"skipped: needs {', '.join(missing)}"]
    command = command_of(benchmark, options)
    done = subprocess.run(command, cwd=HERE, capture_output=True, text=True)
    if options.logs:
        options.logs.mkdir(parents=True, exist_ok=True)
        name = re.sub(r"\W+", "-", f"{benchmark.interface} {benchmark.feature}")
        (options.logs / f"{name}.txt").write_text(done.stdout + done.stderr)
    lines = [line for line in done.stdout.splitlines() if re.search(benchmark.summary, line)]
    if done.returncode or not lines or "RESULTS DIFFER" in done.stdout:
        return False, [f"FAILED: {shlex.join(command)}", *lines, *done.stderr.splitlines()[-3:]]
    return True, lines


def command_of(benchmark: Benchmark, options: argparse.Namespace) -> list[str]:
    words = f"{benchmark.command} {benchmark.quick if options.quick else ''}".split()
    name, *arguments = (word.format(libs=options.libs and options.libs.resolve()) for word in words)
    if name.endswith(".py"):
        return [sys.executable, name, *arguments]
    profile = "dev" if options.quick else "release"
    package = f"warpwright-{name}-benchmark"
    return ["cargo", "run", "--quiet", "--profile", profile, "-p", package, "--", *arguments]


@functools.cache
def has(need: str) -> bool:
    if need in ("opencl", "cuda"):
        # In a process of its own, so that no driver's threads stay in this one.
        probe = [sys.executable, "-c", f"import warpwright; warpwright.Machine.of({need!r})"]
        return subprocess.run(probe, capture_output=True).returncode == 0
    if need.endswith(".h"):
        probe = ["cc", "-E", "-include", need, "-"]
        return subprocess.run(probe, input=b"", capture_output=True).returncode == 0
    if need.startswith("lib"):
        return ctypes.util.find_library(need.removeprefix("lib")) is not None
    return bool(importlib.util.find_spec(need) or shutil.which(need))


def print_row(feature: str, interface: str, took: str, lines: list[str]) -> None:
    heading = f"{feature:34}{interface:14}{took:>6}  "
    print(heading + ("\n" + " " * len(heading)).join(lines), flush=True)


if __name__ == "__main__":
    sys.exit(main())
