"""Matrix products on a CUDA GPU, from the plain formula, against cuBLAS.

    python benchmarks/gemm_gpu.py [WORD ...]

Words select the cases whose names hold one of them. It needs torch, through which cuBLAS runs.
Times are on the device's clock, and include every pass of a call. Errors are relative to a float64
product.
"""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from measure import is_chosen

import warpwright as lp

DOMAIN = "{[i, j, k]: 0 <= i < m and 0 <= j < n and 0 <= k < p}"
SQUARE, ODD = (4096, 4096, 4096), (4095, 4097, 4093)
SKINNY = [(4096, 32, 4096), (32, 32, 1 << 20), (1 << 20, 16, 16)]

#: Clock cycles for which the GPU waits while the host queues the calls.
HEAD_START = 10_000_000


@dataclass(frozen=True)
class Case:
    """A product of an m by p and a p by n matrix."""

    dtype: str
    sizes: tuple[int, int, int]

    @property
    def name(self) -> str:
        return f"{self.dtype} {'x'.join(map(str, self.sizes))}"

    def kernel(self) -> Any:
        dtype = np.dtype(ml_dtypes.bfloat16 if self.dtype == "bfloat16" else self.dtype)
        knl = lp.make_kernel(DOMAIN, "c[i, j] = sum(k, a[i, k]*b[k, j])")
        return lp.add_dtypes(knl, {"a, b, c": dtype})

    def arrays(self, torch: Any) -> dict[str, Any]:
        (m, n, p), dtype = self.sizes, getattr(torch, self.dtype)
        shapes = {"a": (m, p), "b": (p, n), "c": (m, n)}
        return {
            name: torch.randn(shape, dtype=dtype, device="cuda") for name, shape in shapes.items()
        }


CASES = [
    *(Case("float32", sizes) for sizes in [(256,) * 3, (1024,) * 3, SQUARE, ODD, *SKINNY]),
    *(Case(dtype, sizes) for dtype in ("float64", "bfloat16") for sizes in (SQUARE, ODD)),
]


def seconds(torch: Any, call: Callable[[], Any], calls: int = 10) -> float:
    """The time for one of several calls in a row."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    call()
    torch.cuda._sleep(HEAD_START)
    start.record()
    for _ in range(calls):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3 / calls


def error(found: Any, exact: Any) -> float:
    return float((found.double() - exact).norm() / exact.norm())


def measure(torch: Any, case: Case, rounds: int = 5) -> tuple[list[float], list[float]]:
    """The median times and the errors, of our product and of cuBLAS's."""
    knl = lp.auto_schedule(
        case.kernel(), "cuda", dict(zip("mnp", case.sizes, strict=True)), fix_sizes=True
    )
    run, arrays = knl.executor("cuda"), case.arrays(torch)
    a, b, c = arrays.values()
    calls = [lambda: run(**arrays), lambda: torch.matmul(a, b, out=c)]
    exact, errors = a.double() @ b.double(), []
    for call in calls:
        c.fill_(np.nan)
        call()
        errors.append(error(c, exact))
    if not errors[0] <= max(2 * errors[1], 100 * torch.finfo(c.dtype).eps if c.itemsize > 2 else 0):
        raise SystemExit(f"{case.name}: the result is off by {errors[0]:.1e}")
    times = [[seconds(torch, call) for call in calls] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)], errors


def main() -> None:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    print(torch.cuda.get_device_name())
    print(f"{'case':28}{'TFLOP/s':>9}{'cuBLAS':>9}{'ratio':>7}{'error':>10}{'cuBLAS':>10}")
    skinny = []
    for case in CASES:
        if is_chosen(case.name, sys.argv[1:]):
            (ours, peer), errors = measure(torch, case)
            work = 2 * np.prod(case.sizes) / 1e12
            rates = f"{work / ours:9.1f}{work / peer:9.1f}{peer / ours:7.2f}"
            print(f"{case.name:28}{rates}{errors[0]:10.1e}{errors[1]:10.1e}", flush=True)
            skinny += [peer / ours] * (case.sizes in SKINNY)
    if len(skinny) == len(SKINNY):
        print(f"skinny shapes, geometric mean: {statistics.geometric_mean(skinny):.2f}")


if __name__ == "__main__":
    main()
