"""What `auto_schedule`, `explain` and `tune` cost on the host. They have no peer.

python benchmarks/scheduling.py [DEVICE]
"""

from __future__ import annotations

import sys
import tempfile
import time
from functools import partial
from typing import Any

import numpy as np
from measure import fastest

import warpwright as lp

SIZES = {"n": 512}
SQUARE = "{[i, j, k, l]: 0 <= i, j, k, l < n}"
INSIDE = "{[i, j, k]: 1 <= i, j, k <= n}"
NESTS = 40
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
    f"{NESTS} nests": (
        [f"{{[i{k}]: 0 <= i{k} < n}}" for k in range(NESTS)],
        [f"y{k}[i{k}] = {k}*x[i{k}]" for k in range(NESTS)],
    ),
}


def formula(name: str) -> Any:
    return lp.add_dtypes(lp.make_kernel(*KERNELS[name]), {"x": np.float32})


def time_scheduling(name: str, device: str) -> None:
    schedule = partial(lp.auto_schedule, formula(name), lp.Machine.of(device), SIZES)
    times = fastest(schedule, partial(lp.explain, schedule(), device, SIZES))
    print(f"{name:12} auto_schedule {times[0] * 1e3:7.2f} ms   explain {times[1] * 1e3:7.2f} ms")


def time_tuning(name: str, device: str) -> None:
    """A search to its end, and the same again from its store."""
    with tempfile.TemporaryDirectory() as store:
        for label in "tune", "tune again":
            start = time.perf_counter()
            trials = lp.tune(formula(name), device, SIZES, store=store, progress=False).trials
            seconds = time.perf_counter() - start
            if any(trial.status == "wrong" for trial in trials):
                sys.exit(f"a candidate for the {name} kernel is wrong")
            print(f"{name:12} {label:13} {seconds * 1e3:7.0f} ms for {len(trials)} candidates")


if __name__ == "__main__":
    chosen = sys.argv[1] if sys.argv[1:] else "cpu"
    for kernel in KERNELS:
        time_scheduling(kernel, chosen)
    time_tuning("elementwise", chosen)
