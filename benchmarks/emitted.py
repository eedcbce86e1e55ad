"""The C that `warpwright emit` prints, called from a C program, beside a plain loop with OpenMP.

python benchmarks/emitted.py
"""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import PROGRAM, Row, report

HERE = Path(__file__).resolve().parent
SIDES = 64, 2000


def rows(folder: Path) -> Iterator[Row]:
    emit = [*PROGRAM, "emit", HERE.parent / "examples" / "stencil.toml", "--target", "c"]
    (folder / "laplace.c").write_bytes(subprocess.check_output(emit))
    flags = ["-O3", "-march=native", "-fopenmp", "-o", "emitted"]
    subprocess.run(["cc", *flags, "laplace.c", HERE / "emitted.c"], cwd=folder, check=True)
    for side in SIDES:
        own, peer = map(float, subprocess.check_output([folder / "emitted", str(side)]).split())
        yield f"stencil, {side} x {side}", own, {"a plain loop": peer}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(rows(Path(scratch)))
