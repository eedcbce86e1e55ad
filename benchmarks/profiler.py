"""What counting costs, beside the plain kernel and Oclgrind, and what a repeated command costs.

    python benchmarks/profiler.py [--no-oclgrind]

Needs clang 15, PoCL and Debian's `oclgrind`. Build the package with `--release` for the last table.
Set PROGRAM to the path of a `warpwright` binary to measure that instead of the package.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from measure import PROGRAM

KERNELS = Path(__file__).resolve().parents[1] / "tests" / "python" / "opencl"
ITEMS = 262_144
LINEAR = f"-g {ITEMS} -l 128"
CASES = {
    "nearest_neighbour": ("records.cl", f"{LINEAR} --set n={ITEMS}"),
    "early_return": ("control.cl", f"{LINEAR} --set n={ITEMS}"),
    "option_prices": ("numerics.cl", f"{LINEAR} --range spot=10:50 --range strike=10:50"),
    "tree_sum": ("groups.cl", f"{LINEAR} --set n={ITEMS}"),
    "transpose": ("groups.cl", "-g 512,512 -l 4,4 --set width=512 --set height=512"),
    "monte_carlo": ("numerics.cl", f"{LINEAR} --set draws=4"),
}

# Times every call that the process makes into the OpenCL loader.
DRIVER_CLOCK = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
typedef long (*call)(long, long, long, long, long, long, long, long, long);
static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}
static FILE *log_file;
static void *loader;
#define TIMED(name) \\
long name(long a, long b, long c, long d, long e, long f, long g, long h, long i) { \\
  double start = now(); \\
  if (!loader) loader = dlopen("libOpenCL.so.1", RTLD_NOW); \\
  if (!log_file) log_file = fopen(getenv("CALLS"), "w"); \\
  long result = ((call)dlsym(loader, #name))(a, b, c, d, e, f, g, h, i); \\
  fprintf(log_file, "%.9f\\n", now() - start), fflush(log_file); \\
  return result; }
"""


def command(kernel: str, *more: str) -> list[str]:
    file, options = CASES[kernel]
    source = ["-f", str(KERNELS / file), "-k", kernel]
    return [*PROGRAM, "profile", *source, *options.split(), *more]


def summary(arguments: list[str], **environment: str) -> dict[str, dict[str, float]]:
    done = subprocess.run(
        [*arguments, "--json"], env={**os.environ, **environment}, capture_output=True, check=True
    )
    figures: dict[str, dict[str, float]] = json.loads(done.stdout)["summary"]
    return figures


def oclgrind_milliseconds(kernel: str) -> float:
    """From the launch to its end, with Oclgrind as the device, counting instructions."""
    figures = summary(
        command(kernel, "-t", "-x", "0"),
        OCL_ICD_VENDORS="/usr/lib/oclgrind/liboclgrind-rt-icd.so",
        OCLGRIND_INST_COUNTS="1",
        OCLGRIND_BUILD_OPTIONS="-cl-opt-disable",
        WARPWRIGHT_CLANG="hidden",
        WARPWRIGHT_NO_CACHE="1",
    )
    return figures["hostcode"]["minimum"]


def counting(kernels: list[str], with_oclgrind: bool) -> None:
    print(f"{ITEMS} work-items, best of 30, ms")
    print(f"{'':20}{'plain':>9}{'counted':>9}{'ratio':>7}{'Oclgrind':>10}{'ratio':>7}")
    for kernel in kernels:
        figures = summary(command(kernel, "-i", "-t", "-s", "30", "-x", "0"))
        plain, counted = (figures[key]["minimum"] for key in ("device", "counting"))
        row = f"{kernel:20}{plain:9.3f}{counted:9.3f}{counted / plain:7.1f}"
        if with_oclgrind:
            simulated = oclgrind_milliseconds(kernel)
            row += f"{simulated:10.0f}{simulated / counted:7.0f}"
        print(row, flush=True)


def repeated_command(folder: Path) -> None:
    loader = next(Path("/usr/lib").glob("*/libOpenCL.so.1")).read_bytes()
    names = {name.decode() for name in re.findall(rb"\0(cl[A-Z]\w+)(?=\0)", loader)}
    (folder / "clock.c").write_text(DRIVER_CLOCK + "".join(f"TIMED({name})\n" for name in names))
    subprocess.run(
        ["cc", "-O", "-shared", "-fPIC", "-o", "clock.so", "clock.c"], cwd=folder, check=True
    )
    clock = {"OPENCL_DYLIB_PATH": str(folder / "clock.so"), "CALLS": str(folder / "calls")}
    print("\nA repeated `profile -i -t`, best of 10, ms")
    print(f"{'work-items':>10}{'whole':>9}{'outside':>9}")
    for items in (1024, ITEMS):
        arguments = [
            it.replace(str(ITEMS), str(items)) for it in command("nearest_neighbour", "-it")
        ]
        runs = []
        for _ in range(11):
            start = time.perf_counter()
            subprocess.run(arguments, env={**os.environ, **clock}, capture_output=True, check=True)
            whole = time.perf_counter() - start
            runs.append((whole - sum(map(float, (folder / "calls").read_text().split())), whole))
        outside, whole = min(runs)
        print(f"{items:10}{1e3 * whole:9.1f}{1e3 * outside:9.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-oclgrind", action="store_true", help="leave out the slow peer")
    parser.add_argument("--kernels", nargs="*", choices=list(CASES), default=list(CASES))
    parser.add_argument("--no-command", action="store_true", help="leave out the repeated command")
    options = parser.parse_args()
    counting(options.kernels, not options.no_oclgrind)
    if not options.no_command:
        with tempfile.TemporaryDirectory() as folder:
            repeated_command(Path(folder))


if __name__ == "__main__":
    main()
