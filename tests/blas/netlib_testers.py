"""Runs netlib's 24 BLAS testers on a libblas.so.3, with sizes up to their limit of 65.

    python tests/blas/netlib_testers.py PREFIX/lib [--device opencl] [TESTER ...]

The testers are those of Debian's libblas-test. They exit with 0 whatever they find, so each report
must have its exact number of PASS lines, and no line that tells of a fault.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

DEBIAN_FOLDER = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "blas")
FAULT = re.compile("FAIL|FATAL|SUSPECT|ILLEGAL|NOT DETECTED|XERBLA WAS|ABANDON")
#: The stock inputs stop at 9, below any tile.
SIZES = {"N": "0 1 7 31 33 65", "K": "0 1 4 30"}


@dataclass(frozen=True)
class Tester:
    program: str
    input: str | None
    #: The file of its report, unless that goes to standard output.
    report: str | None
    passes: int


TESTERS = [
    tester
    for p in "zcds"
    for is_complex in [p in "cz"]
    for tester in [
        Tester(f"x{p}cblat3", f"{p}in3", None, 28 if is_complex else 19),
        Tester(f"xblat3{p}", f"{p}blat3.in", f"{p}blat3.out", 19 if is_complex else 13),
        Tester(f"x{p}cblat2", f"{p}in2", None, 52 if is_complex else 49),
        Tester(f"xblat2{p}", f"{p}blat2.in", f"{p}blat2.out", 35 if is_complex else 33),
        Tester(f"x{p}cblat1", None, None, 10),
        Tester(f"xblat1{p}", None, None, 10 if is_complex else 13),
    ]
]


def run(
    tester: Tester, libs: Path, device: str = "cpu", folder: Path = DEBIAN_FOLDER
) -> tuple[int, list[str]]:
    """The number of PASS lines, and all that is wrong."""
    program = folder / tester.program
    settings = {**with_libraries(libs), "WARPWRIGHT_BLAS_DEVICE": device}
    if not loads(program, libs / "libblas.so.3", settings):
        return 0, [f"it does not load {libs}/libblas.so.3"]
    text = with_larger_sizes((folder / tester.input).read_text()) if tester.input else ""
    with tempfile.TemporaryDirectory() as empty:
        done = subprocess.run(
            [program], input=text, cwd=empty, env=settings, capture_output=True, text=True
        )
        files = [path.read_text() for path in Path(empty).glob(tester.report or "no report")]
    lines = "\n".join([*files, done.stdout, done.stderr]).splitlines()
    passes = sum("PASS" in line for line in lines)
    faults = [line.strip() for line in lines if FAULT.search(line)]
    if done.returncode != 0:
        faults.append(f"status {done.returncode}: {done.stderr[-2000:]}")
    if passes != tester.passes:
        faults.append(f"{passes} PASS lines instead of {tester.passes}")
    return passes, faults


def with_libraries(*folders: Path) -> dict[str, str]:
    """The environment, with `folders` first among those of the dynamic linker."""
    path = [*map(str, folders), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {**os.environ, "LD_LIBRARY_PATH": ":".join(path)}


def loads(program: Path, library: Path, settings: dict[str, str]) -> bool:
    """Otherwise the system's library would pass in its place."""
    found = subprocess.run(["ldd", program], env=settings, capture_output=True, text=True).stdout
    return f"=> {library} (" in found


def with_larger_sizes(text: str) -> str:
    for name, sizes in SIZES.items():
        count = len(sizes.split())
        lines = f"{count} NUMBER OF VALUES OF {name}\n{sizes} VALUES OF {name}"
        text = re.sub(f"(?m)^.* NUMBER OF VALUES OF {name}\n.*$", lines, text)
    assert SIZES["N"] in text
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("libs", type=Path, help="the folder of libblas.so.3")
    parser.add_argument("programs", nargs="*", help="only these testers")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--folder", type=Path, default=DEBIAN_FOLDER, help="that of the testers")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_intermixed_args()
    testers = [it for it in TESTERS if it.program in options.programs or not options.programs]

    def run_and_print(tester: Tester) -> tuple[int, list[str]]:
        passes, faults = run(
            tester, options.libs.resolve(), options.device, options.folder.resolve()
        )
        print("\n    ".join([f"{tester.program}: {passes} PASS", *faults[:20]]), flush=True)
        return passes, faults

    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(run_and_print, testers))
    passes, faults = sum(it[0] for it in outcomes), sum(len(it[1]) for it in outcomes)
    print(f"{options.device}: {passes} PASS lines, {faults} faults")
    return int(faults > 0 or not outcomes)


if __name__ == "__main__":
    sys.exit(main())
