"""What `auto_schedule` and a repeated `einsum` cost on the host, the latter beside numpy's.

Run it with a release build: `python benchmarks/scheduling.py [DEVICE]`.
"""

from __future__ import annotations

import sys
import timeit
from collections.abc import Callable

import numpy as np

import warpwright as lp

SQUARE = "{[i, j, k, l]: 0 <= i, j, k, l < n}"
INSIDE = "{[i, j, k]: 1 <= i, j, k <= n}"
KERNELS = {
    "elementwise": (SQUARE, "y[i, j] = 2*x[i, j] + 1"),
    "transpose": (SQUARE, "y[j, i] = x[i, j]"),
    "softmax": (
        SQUARE,
        """<> top = max(j, x[i, j])
           <> total = sum(k, exp(x[i, k] - top))
           y[i, l] = exp(x[i, l] - top)/total""",
    ),
    "stencil": (
        INSIDE,
        "y[i, j, k] = x[i - 1, j, k] + x[i + 1, j, k] + x[i, j - 1, k] + x[i, j + 1, k]"
        " + x[i, j, k - 1] + x[i, j, k + 1] - 6*x[i, j, k]",
    ),
    "product": (SQUARE, "y[i, j] = sum(k, x[i, k]*x[k, j])"),
    "elimination": (
        "{[k, i, j]: 0 <= k < n and k < i, j < n}",
        "for k\n x[i, j] = x[i, j] - x[i, k]*x[k, j]/x[k, k]\nend",
    ),
}


def best(call: Callable[[], object], number: int) -> float:
    return min(timeit.repeat(call, number=number, repeat=15)) / number


def time_scheduling(name: str, machine: lp.Machine) -> None:
    knl = lp.add_dtypes(lp.make_kernel(*KERNELS[name]), {"x": np.float32})
    seconds = best(lambda: lp.auto_schedule(knl, machine, {"n": 512}), 1)
    print(f"auto_schedule, {name:12} {seconds * 1e3:6.2f} ms")


def time_einsum(spec: str) -> None:
    arrays = [np.ones((4, 4)) for _ in spec.split(",")]
    ours = best(lambda: lp.einsum(spec, *arrays), 2000)
    theirs = best(lambda: np.einsum(spec, *arrays), 2000)
    print(f"einsum {spec:14} on 4 x 4 {ours * 1e6:6.2f} us, numpy {theirs * 1e6:6.2f} us")


if __name__ == "__main__":
    for kernel in KERNELS:
        time_scheduling(kernel, lp.Machine.of(*sys.argv[1:]))
    time_einsum("ij,jk->ik")
    time_einsum("ij,jk,kl->il")
