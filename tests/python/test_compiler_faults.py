"""Kernels that NVIDIA's assembler gets wrong before CUDA 13.4, unless their PTX is repaired."""

from __future__ import annotations

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp


@pytest.mark.parametrize(("name", "dtype"), [("max", "i4"), ("min", "i4"), ("max", "i2")])
def test_an_extreme_of_three_keeps_a_minus_sign(device: str, name: str, dtype: str) -> None:
    knl = lp.make_kernel("{[i]: 0<=i<n}", f"y[i] = {name}({name}(a[i], -b[i]), c[i])")
    a, b, c = np.random.default_rng(1).integers(-99, 99, (3, 50)).astype(dtype)
    _, (y,) = knl.executor(device)(a=a, b=b, c=c)
    assert_array_equal(y, getattr(np, name)([a, -b, c], axis=0))


def test_a_loop_between_several_bounds_runs_each_iteration(device: str) -> None:
    knl = lp.make_kernel(
        ["{[i]: -2<=i<n}", "{[j]: 0<=j<n and i-2<=j<=i+1}"],
        "y[i + 3, j + 1] = y[i + 3, j + 2] + a[(i + 4) // 2 + (j + 1) % 3]",
        [lp.GlobalArg("y", np.int32, "n + 3, n + 2"), lp.GlobalArg("a", np.int32, "n + 8"), ...],
        assumptions="n >= 0",
    )
    knl = lp.prioritize_loops(lp.split_iname(knl, "i", 3, inner_tag="vec"), "i_outer, j")
    a, y = np.arange(1, 16, dtype=np.int32), 100 * np.arange(90, dtype=np.int32).reshape(10, 9)
    want = y.copy()
    for i in range(-2, 7):
        for j in range(max(0, i - 2), min(7, i + 2)):
            want[i + 3, j + 1] = want[i + 3, j + 2] + a[(i + 4) // 2 + (j + 1) % 3]
    assert_array_equal(knl.executor(device)(a=a, y=y)[1][0], want)
