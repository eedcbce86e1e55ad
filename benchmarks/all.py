"""Runs every benchmark that this machine can, and prints one table of their summaries.

    python benchmarks/all.py [--quick] [WORD ...]

It first builds the Rust benchmarks and the C libraries. Words select the rows whose feature or
interface holds one of them. A benchmark that needs what the machine lacks is skipped, and its row
names that. The status is 1 if any benchmark fails, as each does for a wrong result.
"""

from __future__ import annotations

import argparse
import ctypes.util
import functools
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from measure import is_chosen

HERE = Path(__file__).resolve().parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parent / "target")).resolve()


class Benchmark(NamedTuple):
    feature: str
    interface: str
    #: A script of this folder or a Rust benchmark's program, with its arguments.
    command: str
    #: Further arguments, with which it takes only a few cases.
    quick: str
    #: Python packages, programs, headers, libraries (`lib…`), devices, and `libs` for ours.
    needs: str
    #: Matches the lines of its output that go in the table.
    summary: str = "geometric mean"


LOOPY, OPENBLAS, EVERY_LINE = "loopy islpy pyopencl", "scipy_openblas32", "."
FEW, CPU = "--rounds 1 axpy stencil2d", "cpu.py --threads {threads}"
BLAS, LEVELS = "blas-benchmark", "all sizes|DIFFER"
FEW_ROUTINES, LIBS = "--precision d --routine axpy,gemv --rounds 1", "--libs {libs}/lib"

# fmt: off
BENCHMARKS = [Benchmark(*row) for row in [
    ("compiling, beside loopy", "Python", "speed.py compile", FEW, LOOPY),
    ("other languages, beside loopy", "Python", "languages.py", "small", f"{LOOPY} fparser"),
    ("steps, beside loopy", "Python", "steps.py", "split_iname add_prefetch", LOOPY),
    ("counting, beside loopy", "Python", "counting.py", "axpy stencil2d", LOOPY),
    ("ten times the size: time, memory", "Python", "scaling.py", "nests", LOOPY, "ratio|import"),
    ("CPU kernels, beside loopy", "Python", "speed.py run-cpu", FEW, f"{LOOPY} opencl"),
    ("OpenCL kernels, beside loopy", "Python", "speed.py run-opencl", FEW, f"{LOOPY} opencl"),
    ("a call, beside loopy", "Python", "speed.py call", "--rounds 1", LOOPY),
    ("a call, beside each package", "Python", "call.py", "", "", EVERY_LINE),
    ("auto_schedule, explain and tune", "Python", "scheduling.py", "", "", EVERY_LINE),
    ("einsum, beside numpy", "Python", f"{CPU} einsum", "ij,ij", ""),
    ("BLAS, beside numpy", "Python", f"{CPU} routines", "dot gemv", ""),
    ("CPU products", "Python", f"{CPU} products", "257", OPENBLAS),
    ("CPU batched products", "Python", f"{CPU} batched", "4 9", f"{OPENBLAS} libxsmm.h"),
    ("CPU recipes", "Python", f"{CPU} kernels", "potential", "numba halide"),
    ("CPU applications", "Python", f"{CPU} applications", "nearest", "numba"),
    ("GPU bandwidth", "Python", "bandwidth_gpu.py", "dot", "cupy cuda", "GB/s|%"),
    ("GPU products", "Python", "gemm_gpu.py", "1024", "torch ml_dtypes cuda", "cuBLAS|e-|mean"),
    ("GPU applications", "Python", "applications_gpu.py", "nearest", "cupy cuda", EVERY_LINE),
    ("a traced call", "Python", "trace.py call", "", "", EVERY_LINE),
    ("a traced stream", "Python", "trace.py stream", "", "cupy cuda", "a launch|total of"),
    ("compiling and calling", "Rust", "rust-benchmark", "", "", EVERY_LINE),
    ("BLAS, beside OpenBLAS", "Rust", f"{BLAS} cpu --precision d", "--routine axpy,gemv", OPENBLAS,
     LEVELS),
    ("BLAS, beside cuBLAS", "Rust", f"{BLAS} cuda", FEW_ROUTINES, "cuda libcublas", LEVELS),
    ("libblas.so.3, beside OpenBLAS", "C", f"{BLAS} cpu {LIBS}", FEW_ROUTINES, f"libs {OPENBLAS}",
     LEVELS),
    ("libclBLAS.so.2, beside CLBlast", "C", f"{BLAS} opencl {LIBS} --precision s",
     "--routine axpy", "libs opencl libclblast", LEVELS),
    ("emitted code, beside a loop", "C", "emitted.py", "", "omp.h", "µs"),
    ("the sampler", "C", "trace.py pairs {libs}", "", "libs", EVERY_LINE),
    ("commands, beside loopy", "command line", "commands.py", "--rounds 1 emit n=64", "",
     EVERY_LINE),
    ("the profiler, beside Oclgrind", "command line", "profiler.py",
     "--kernels early_return --no-command", "opencl clang-15 oclgrind", EVERY_LINE),
]]
# fmt: on


def main() -> int:
    options = parse_options()
    chosen = [it for it in BENCHMARKS if is_chosen(f"{it.feature} {it.interface}", options.words)]
    if not chosen:
        sys.exit(f"no benchmark is called {' or '.join(options.words)}")
    if not options.quick and not options.no_build and shutil.which("cargo"):
        build(chosen, options)

    print_row("feature", "through", "took", ["result"])
    failures = 0
    for benchmark in chosen:
        start = time.perf_counter()
        succeeded, lines = run(benchmark, options)
        took = f"{time.perf_counter() - start:.0f} s"
        print_row(benchmark.feature, benchmark.interface, took, lines)
        failures += not succeeded
    return min(failures, 1)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--quick", action="store_true", help="a few cases of each, and no build")
    parser.add_argument("--no-build", action="store_true", help="use what is already built")
    parser.add_argument("--libs", type=Path, help="the PREFIX of an earlier `scripts/install-libs`")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--logs", type=Path, help="keep each benchmark's whole output here")
    parser.add_argument("words", nargs="*")
    return parser.parse_args()


def libs_of(options: argparse.Namespace) -> Path:
    return Path(options.libs or TARGET / "benchmark-libs").resolve()


def program_of(benchmark: Benchmark) -> Path:
    name = benchmark.command.split()[0]
    return HERE / name if name.endswith(".py") else TARGET / "release" / name


def build(chosen: list[Benchmark], options: argparse.Namespace) -> None:
    commands: list[list[str | Path]] = []
    if programs := {it.name for it in map(program_of, chosen) if it.suffix != ".py"}:
        packages = [f"--package=warpwright-{name}" for name in sorted(programs)]
        commands.append(["cargo", "build", "--release", *packages])
    if not options.libs and any("libs" in it.needs.split() for it in chosen):
        commands.append([HERE.parent / "scripts" / "install-libs", libs_of(options)])
    for command in commands:
        if subprocess.run(command, cwd=HERE.parent, stdout=sys.stderr).returncode:
            sys.exit(f"`{shlex.join(map(str, command))}` failed")


def run(benchmark: Benchmark, options: argparse.Namespace) -> tuple[bool, list[str]]:
    """Whether all went well, and the lines for the table."""
    if missing := missing_for(benchmark, options):
        return True, [f"skipped: needs {', '.join(missing)}"]
    command = command_of(benchmark, options)
    # The BLAS's benchmark asks the `python3` on the path where OpenBLAS is.
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}
    done = subprocess.run(command, cwd=HERE, env=os.environ | path, capture_output=True, text=True)
    if options.logs:
        options.logs.mkdir(parents=True, exist_ok=True)
        name = re.sub(r"\W+", "-", f"{benchmark.interface} {benchmark.feature}")
        (options.logs / f"{name}.txt").write_text(done.stdout + done.stderr)
    lines = [line for line in done.stdout.splitlines() if re.search(benchmark.summary, line)]
    if done.returncode or not lines:
        return False, [f"FAILED: {shlex.join(command)}", *lines, *done.stderr.splitlines()[-3:]]
    return True, lines


def missing_for(benchmark: Benchmark, options: argparse.Namespace) -> list[str]:
    needs, files = benchmark.needs.split(), [program_of(benchmark)]
    files += [libs_of(options) / "lib" / "libblas.so.3"] * ("libs" in needs)
    absent = [need for need in needs if need != "libs" and not has(need)]
    return absent + [f"a build of {file.name}" for file in files if not file.exists()]


def command_of(benchmark: Benchmark, options: argparse.Namespace) -> list[str]:
    words = f"{benchmark.command} {benchmark.quick if options.quick else ''}".split()[1:]
    arguments = [word.format(libs=libs_of(options), threads=options.threads) for word in words]
    program = program_of(benchmark)
    return [sys.executable] * (program.suffix == ".py") + [str(program), *arguments]


@functools.cache
def has(need: str) -> bool:
    if need in ("opencl", "cuda"):
        # In a process of its own, so that no driver's threads stay in this one.
        probe = [sys.executable, "-c", f"import warpwright; warpwright.Machine.of({need!r})"]
        return subprocess.run(probe, capture_output=True).returncode == 0
    if need.endswith(".h"):
        probe = ["cc", "-E", "-include", need, "-"]
        return has("cc") and subprocess.run(probe, input=b"", capture_output=True).returncode == 0
    if need.startswith("lib"):
        return ctypes.util.find_library(need.removeprefix("lib")) is not None
    return bool(importlib.util.find_spec(need) or shutil.which(need))


def print_row(feature: str, interface: str, took: str, lines: list[str]) -> None:
    heading = f"{feature:34}{interface:14}{took:>6}  "
    print(heading + ("\n" + " " * len(heading)).join(lines), flush=True)


if __name__ == "__main__":
    sys.exit(main())
