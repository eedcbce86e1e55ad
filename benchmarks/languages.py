"""Other ways in and out of the compiler, beside loopy's: Fortran, and C, CUDA and ISPC code.

    python benchmarks/languages.py [WORD ...]

Words select the cases whose names hold one of them. Needs loopy, and fparser for its Fortran.
"""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from measure import Row, fastest, is_chosen, report

SIZES = {"small": 2, "large": 100}


def fortran(lp: Any, statements: int) -> None:
    updates = [f"    y(i, {k + 1}) = {k + 1}*x(i) + x(i + 1)" for k in range(statements)]
    head = ["subroutine rows(n, x, y)", "  implicit none", "  integer n, i"]
    arrays = f"  real*8 x(n + 1), y(n, {statements})"
    lp.parse_fortran("\n".join([*head, arrays, "  do i = 1, n", *updates, "  end do", "end"]))


def generate(target: str, lp: Any, statements: int) -> None:
    body = [f"y{k}[i] = {k + 1}*x[i] + x[i + 1]" for k in range(statements)]
    options = {"target": getattr(lp, f"{target}Target")(), "lang_version": (2018, 2)}
    knl = lp.add_dtypes(lp.make_kernel("{[i]: 0 <= i < n}", body, **options), {"x": np.float32})
    tags = {} if target == "C" else {"outer_tag": "g.0", "inner_tag": "l.0"}
    lp.generate_code_v2(lp.split_iname(knl, "i", 8, **tags)).device_code()


CASES = {"from Fortran": fortran} | {
    f"to {target.upper()}": partial(generate, target) for target in ("C", "Cuda", "ISPC")
}


def rows() -> Iterator[Row]:
    import loopy

    import warpwright

    for title, case in CASES.items():
        for size, statements in SIZES.items():
            if is_chosen(name := f"{title}, {size}", sys.argv[1:]):
                own, peer = fastest(*(partial(case, lp, statements) for lp in (warpwright, loopy)))
                yield name, own, {"loopy": peer}


if __name__ == "__main__":
    os.environ.update(LOOPY_NO_CACHE="1", WARPWRIGHT_NO_CACHE="1")
    warnings.simplefilter("ignore")
    report(rows())
