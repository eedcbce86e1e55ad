"""What each command costs, from the start of its process to the end, with cold and warm caches.

    python benchmarks/commands.py [--rounds N] [WORD ...]

Words select the commands that hold one of them. The peers of `emit` and `run` are scripts that do
the same to the tiled product with loopy. Set PROGRAM to the path of a `warpwright` binary to
measure that instead of the package.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import PROGRAM, is_chosen

HERE = Path(__file__).resolve().parent
COMMANDS = [
    "--version",
    "devices",
    "emit stencil.toml",
    "emit matmul.toml",
    "explain stencil.toml",
    "explain matmul.toml",
    "run stencil.toml --set n=64",
    "run stencil.toml",
    "run matmul.toml",
    "run matmul.toml --set m=64 --set n=64 --set depth=64",
    "tune stencil.toml --set n=64 --budget 0.1",
    "blas explain dgemm 1000 1000 1000",
    "trace -- true",
]
#: The arguments with which Python does the same through loopy.
WITH_LOOPY = {
    "emit": [
        "-c",
        "import loopy, workloads;"
        "print(loopy.generate_code_v2(workloads.WORKLOADS['matmul'].build(loopy)).device_code())",
    ],
    "run": ["-m", "workloads", "--module", "loopy", "matmul"],
}


def cold_and_warm(command: list[str], rounds: int) -> tuple[float, float]:
    """The seconds of a run with empty caches, and of the best of some more."""
    times = []
    with tempfile.TemporaryDirectory() as caches:
        folders = "WARPWRIGHT_CACHE_DIR", "WARPWRIGHT_TUNING_DIR", "XDG_CACHE_HOME"
        environment = os.environ | dict.fromkeys(folders, caches)
        environment["PYTHONPATH"] = os.pathsep.join([str(HERE), *sys.path])
        for _ in range(1 + rounds):
            start = time.perf_counter()
            done = subprocess.run(
                command, cwd=HERE.parent / "examples", env=environment, capture_output=True
            )
            times.append(time.perf_counter() - start)
            if done.returncode:
                sys.exit(f"`{shlex.join(command)}` failed:\n{done.stderr.decode()}")
    return times[0], min(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the command line.")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=5, metavar="N")
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    commands = {f"warpwright {text}": [*PROGRAM, *text.split()] for text in COMMANDS}
    for verb, arguments in WITH_LOOPY.items():
        if all(map(importlib.util.find_spec, ["loopy", "pyopencl"])):
            commands[f"{verb} the product with loopy"] = [sys.executable, *arguments]
        else:
            print(f"{verb} the product with loopy: skipped, needs loopy and pyopencl")
    for title, command in commands.items():
        if is_chosen(title, options.words):
            cold, warm = cold_and_warm(command, options.rounds)
            print(f"{title:66}cold {1e3 * cold:6.0f} ms   warm {1e3 * warm:6.0f} ms", flush=True)


if __name__ == "__main__":
    main()
