"""What each command costs, from the start of its process to the end, with cold and warm caches.

    python benchmarks/commands.py [--rounds N] [WORD ...]

Words select the commands that hold one of them. The peer of `emit` is a script that generates the
tiled product with loopy. Set PROGRAM to the path of a `warpwright` binary to measure that instead
of the package.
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

HERE = Path(__file__).parent
PROGRAM = shlex.split(os.environ.get("PROGRAM", "")) or [sys.executable, "-m", "warpwright"]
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
    "blas explain dgemm 1000 1000 1000",
    "trace -- true",
]
WITH_LOOPY = (
    "import loopy, workloads;"
    "print(loopy.generate_code_v2(workloads.WORKLOADS['matmul'].build(loopy)).device_code())"
)


def cold_and_warm(command: list[str], rounds: int) -> tuple[float, float]:
    """The seconds of a run with empty caches, and of the best of some more."""
    times = []
    with tempfile.TemporaryDirectory() as caches:
        environment = os.environ | dict.fromkeys(["WARPWRIGHT_CACHE_DIR", "XDG_CACHE_HOME"], caches)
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
    parser.add_argument("words", nargs="*", default=[""])
    options = parser.parse_args()
    commands = {f"warpwright {text}": [*PROGRAM, *text.split()] for text in COMMANDS}
    if importlib.util.find_spec("loopy"):
        commands["emit the product with loopy"] = [sys.executable, "-c", WITH_LOOPY]
    for title, command in commands.items():
        if any(word in title for word in options.words):
            cold, warm = cold_and_warm(command, options.rounds)
            print(f"{title:46}cold {1e3 * cold:6.0f} ms   warm {1e3 * warm:6.0f} ms", flush=True)


if __name__ == "__main__":
    main()
