"""Kernels for the profiler, ours and CLBlast's, and what Oclgrind counts for them."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent / "opencl"


class Case(NamedTuple):
    file: Path
    kernel: str
    options: list[str]

    def arguments(self):
        return ["-f", str(self.file), "-k", self.kernel, *self.options]


def own_cases():
    launch = re.compile(r"^// (-g .*)\n__kernel .*?void (\w+)\(", re.MULTILINE)
    return {
        kernel: Case(file, kernel, shlex.split(options))
        for file in sorted(FOLDER.glob("*.cl"))
        for options, kernel in launch.findall(file.read_text())
    }


def settings(**values):
    return "".join(f" --set {name}={value}" for name, value in values.items())


def lengths(length, names):
    return " ".join(f"--length {name}={length}" for name in names.split())


# For each kernel, words that pick the pieces of its source, and its options.
CLBLAST = {
    "Xaxpy": (["Xaxpy("], "-g 128" + settings(n=100, x_offset=3, x_inc=1, y_offset=0, y_inc=1)),
    "Xdot": (["Xdot("], "-g 128" + settings(n=60, x_offset=0, x_inc=2, y_offset=1, y_inc=1)),
    "Xamax": (["Xamax("], "-g 128" + settings(n=128, x_offset=0, x_inc=1)),
    "Xgemv": (
        ["Xgemv("],
        f"-g 64 {lengths(4096, 'agm')} {lengths(70, 'xgm')}"
        + settings(m=50, n=70, a_rotated=0, a_offset=0, a_ld=50, x_offset=0, x_inc=1)
        + settings(y_offset=0, y_inc=1, do_conjugate=0),
    ),
    "Xgemm": (
        ["void GlobalToLocalA(", "void Xgemm("],
        f"-g 16,16 -D SA=1 -D SB=1 -D KWG=8 {lengths(256, 'agm bgm cgm')}"
        + settings(kSizeM=16, kSizeN=16, kSizeK=16, b_offset=0, c_offset=0),
    ),
    "Xger": (
        ["Xger("],
        f"-g 16,16 -D PRECISION=64 {lengths(256, 'agm')}"
        + settings(max1=13, max2=10, x_offset=0, x_inc=1, y_offset=0, y_inc=2)
        + settings(a_offset=0, a_ld=13, is_rowmajor=1),
    ),
}


def clblast_texts():
    """The OpenCL C in the installed library, shortest first."""
    library = next(Path("/usr/lib").glob("*/libclblast.so.1"), None)
    texts = library.read_bytes().split(b"\0") if library else []
    return sorted((it.decode() for it in texts if len(it) > 1000 and b"#endif" in it), key=len)


def clblast_case(kernel, texts, folder):
    words, options = CLBLAST[kernel]
    pieces = [next(it for it in texts if word in it) for word in ["define PRECISION", *words]]
    file = folder / f"{kernel}.cl"
    file.write_text("\n".join(pieces))
    return Case(file, kernel, shlex.split(options))


def command(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "warpwright", "profile", *map(str, arguments)],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )


def our_counts(case, **environment):
    done = command(*case.arguments(), "-i", "--json", **environment)
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout)["results"][0]["instcounts"]
    return Counter({opcode: count for opcode, count in counts.items() if count})


def oclgrind_driver():
    return next(Path("/usr/lib").glob("oclgrind/liboclgrind-rt-icd.so"), None)


def oclgrind_counts(case):
    """Has Oclgrind run the original kernel as an OpenCL device, on the same seeded arguments.

    clang is hidden, so that nothing of the instrumenter takes part.
    """
    done = command(
        *case.arguments(),
        OCL_ICD_VENDORS=str(oclgrind_driver()),
        OCLGRIND_INST_COUNTS="1",
        OCLGRIND_BUILD_OPTIONS="-cl-opt-disable",
        WARPWRIGHT_CLANG="hidden",
        WARPWRIGHT_NO_CACHE="1",
    )
    assert done.returncode == 0, done.stderr
    first_run = done.stderr.split(f"for kernel '{case.kernel}':\n")[1].split("\n\n")[0]
    counts = Counter()
    for count, opcode in re.findall(r"(\d+) - (load \w+|store \w+|\w+)", first_run):
        counts[opcode] += int(count)
    return counts


def differences(ours, theirs):
    """Our count less Oclgrind's, for each opcode where that is not zero.

    Oclgrind has no `callee`: it counts a helper's accesses by address space. So what it has more of
    in the four spaces is set against our `callee`, and any space where it has less stands out.
    """
    excess = {opcode: ours[opcode] - theirs[opcode] for opcode in {*ours, *theirs}}
    for access in ("load", "store"):
        spaces = [it for it in excess if it.startswith(access) and it != f"{access} callee"]
        if ours[f"{access} callee"]:
            excess[f"{access} callee"] += sum(excess.pop(it) for it in spaces if excess[it] < 0)
    return {opcode: count for opcode, count in excess.items() if count}
