"""Solves a dense symmetric system by conjugate gradients, on the BLAS and one kernel of its own.

The size is the number of unknowns. The matrix holds the covariances RHO^|i - j| of an
autoregressive process. Its inverse is tridiagonal and known, and so is the solution.
"""

from __future__ import annotations

import subprocess
import sys
from typing import Any

import numpy as np
from harness import Harness, check, parser

import warpwright as lp
from warpwright import blas

RHO = 0.9
TOLERANCE = 1e-12
#: No eigenvalue is further from 1 than by this factor.
SPREAD = (1 + RHO) / (1 - RHO)


def direction_kernel() -> lp.TranslationUnit:
    """The next direction of search. The BLAS would take two passes for it."""
    knl = lp.make_kernel("{[i]: 0 <= i < n}", "p[i] = r[i] + beta*p[i]", name="next_direction")
    return lp.add_dtypes(knl, {"p, r, beta": np.float64})


def solve(run: Harness, a: Any, b: Any, x: Any, next_direction: Any) -> int:
    """Adds the solution of `a x = b` to an `x` of zeros, and returns the number of iterations."""

    def dot(one: Any, other: Any) -> float:
        return float(run.get(blas.dot(one, other)))  # the sum lies on the device

    r, p, q = blas.copy(b), blas.copy(b), blas.copy(b)
    at_first = squares = dot(r, r)
    # Chebyshev's bound on the residual, for a condition number of SPREAD².
    most = int(np.log(TOLERANCE / (2 * SPREAD)) / np.log(RHO)) + 1
    for iteration in range(1, most + 1):
        blas.symv(a, p, q)
        length = squares / dot(p, q)
        blas.axpy(length, p, x)
        blas.axpy(-length, q, r)
        before, squares = squares, dot(r, r)
        if squares <= TOLERANCE**2 * at_first:
            return iteration
        next_direction(p=p, r=r, beta=squares / before)
    raise SystemExit(f"no convergence in {most} iterations")


def exact_solution(b: np.ndarray) -> np.ndarray:
    """The tridiagonal inverse, applied to `b`."""
    x = (1 + RHO**2) * b - RHO * np.convolve(b, [1, 0, 1])[1:-1]
    x[0] -= RHO**2 * b[0]
    x[-1] -= RHO**2 * b[-1]
    return x / (1 - RHO**2)


def blas_command(action: str, n: int, device: str, *more: str) -> None:
    """Runs `warpwright blas ACTION` for the product, which takes nearly all of the time."""
    call = ["dsymv", str(n), "order=row", "--device", device, *more]
    subprocess.run([sys.executable, "-m", "warpwright", "blas", action, *call], check=True)


def main() -> None:
    options = parser(__doc__, size=1000).parse_args()
    run, n = Harness(options), options.size
    if options.tune:
        blas_command("tune", n, options.device, "--budget", str(options.tune))
    if options.explain:
        blas_command("explain", n, options.device)
    next_direction = run.schedule(direction_kernel(), {"n": n})

    index = np.arange(n)
    a = run.put((RHO**index)[np.abs(index[:, None] - index)])
    b = np.random.default_rng(0).normal(size=n)
    x = run.put(np.zeros(n))
    with run.traced():
        iterations = solve(run, a, run.put(b), x, next_direction)

    exact = exact_solution(b)
    error = np.linalg.norm(run.get(x) - exact) / np.linalg.norm(exact)
    check(f"error after {iterations} iterations", error, SPREAD**2 * TOLERANCE)


if __name__ == "__main__":
    main()
