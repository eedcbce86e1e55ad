"""The recipes for GPUs: which one a formula gets, and that it is right at other sizes."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import warpwright as lp

MATRIX = "{[i, j, k, l, p]: 0 <= i < m and 0 <= j, k, l, p < n}"
CUBE = "{[e, i, j, k]: 0 <= e < m and 0 <= i, j, k < n}"


def small_gpu() -> Any:
    """So few units and groups that short loops already split, and take several launches."""
    machine = json.loads(lp.Machine.of("cpu").json)
    machine.update(target="cuda", compute_units=4)
    machine["hardware"].update(is_gpu=True, vector_bytes=16, subgroup_size=32)
    machine["limits"].update(groups=[2**31 - 1, 9, 9], lanes=[256, 256, 64], lane_count=256)
    machine["limits"].update(local_bytes=32 << 10)
    return lp.Machine(json.dumps(machine))


class Case(NamedTuple):
    recipe: str
    body: str
    expected: Callable[[Any], Any]
    #: The rows and columns of `x` that it is scheduled for.
    typical: tuple[int, int]
    is_fixed: bool = False
    domain: str = MATRIX


def softmax(x: Any, axis: int = 1) -> Any:
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def blurred(x: Any) -> Any:
    return x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]


SOFTMAX = """<> most = max(k, x[i, k])
             <> total = sum(l, exp(x[i, l] - most))
             y[i, j] = exp(x[i, j] - most) / total"""
STORED = "<> e[k] = exp(x[i, k])\n<> total = sum(l, e[l])\ny[i, j] = e[j] / total"
ONE_LINE = "y[i, j] = exp(x[i, j] - max(k, x[i, k])) / sum(l, exp(x[i, l] - max(p, x[i, p])))"
BY_COLUMN = "<> total = sum(k, exp(x[k, j]))\ny[i, j] = exp(x[i, j]) / total"
BLUR = "y[i, j] = x[i, j + 1] + x[i + 2, j + 1] + x[i + 1, j] + x[i + 1, j + 2]"
PRODUCTS = "y[e, i, j] = 2*sum(k, x[e, i, k]*w[e, j, k]) + x[e, j, i]"

CASES: Mapping[str, Case] = {
    "vectors": Case("elementwise", "y[i, j] = x[i, j]*x[i, 0]", lambda x: x * x[:, :1], (99, 512)),
    "short rows": Case("elementwise", "y[i, j] = 2*x[i, j]", lambda x: 2 * x, (9999, 3), True),
    "stencil": Case(
        "stencil", BLUR, blurred, (300, 300), domain="{[i, j]: 0 <= i < m - 2 and 0 <= j < n - 2}"
    ),
    "transpose": Case("transpose", "y[j, i] = x[i, j] + 1", lambda x: x.T + 1, (201, 300)),
    "thin transpose": Case("transpose", "y[j, i] = x[i, j]", lambda x: x.T, (9000, 3)),
    "total": Case(
        "whole_reduction", "y = sum([i, j], x[i, j]) + 1", lambda x: x.sum() + 1, (999, 99)
    ),
    "rows": Case("row_reduction", "y[i] = max(j, x[i, j])", lambda x: x.max(1), (999, 40)),
    "few rows": Case(
        "row_reduction",
        "y[i] = sqrt(sum(j, x[i, j]**2))",
        lambda x: (x * x).sum(1) ** 0.5,
        (2, 99996),
    ),
    "columns": Case(
        "column_reduction", "y[j] = sum(i, x[i, j]*x[i, 0])", lambda x: x[:, 0] @ x, (9999, 48)
    ),
    "softmax": Case("row_reduction", SOFTMAX, softmax, (99, 1024)),
    "softmax of fixed rows": Case("row_reduction", SOFTMAX, softmax, (99, 333), True),
    "softmax with an array": Case("row_reduction", f"for i\n{STORED}\nend", softmax, (99, 200)),
    "softmax in one line": Case("row_reduction", ONE_LINE, softmax, (99, 200)),
    "softmax by column": Case(
        "column_reduction",
        BY_COLUMN,
        lambda x: softmax(x, 0),
        (500, 99),
        domain="{[j, i, k]: 0 <= i, k < m and 0 <= j < n}",
    ),
}


def skip_repeats(device: str, is_for_opencl: bool) -> None:
    if device == "ispc" or (device == "opencl" and not is_for_opencl):
        pytest.skip("other cases cover this device, which is slow to compile for")


def scheduled(knl: Any, recipe: str, sizes: Mapping[str, int], is_fixed: bool) -> Any:
    knl = lp.auto_schedule(knl, small_gpu(), sizes, fix_sizes=["n"] if is_fixed else False)
    assert knl.default_entrypoint.history[-1].startswith(f"scheduled by {recipe}(")
    return knl


@pytest.mark.parametrize("name", CASES)
def test_a_formula_gets_its_recipe(device: str, name: str) -> None:
    skip_repeats(device, name in ("vectors", "transpose", "columns"))
    case = CASES[name]
    knl = lp.make_kernel(case.domain, case.body, [lp.GlobalArg("x", "f4", shape="m, n"), ...])
    run = scheduled(knl, case.recipe, dict(zip("mn", case.typical, strict=True)), case.is_fixed)
    run = run.executor(device)
    for rows, columns in case.typical, (3, 5), (1100, 67):
        shape = (rows, case.typical[1] if case.is_fixed else columns)
        x = np.random.default_rng(0).random(shape, np.float32)
        assert_allclose(run(x=x)[1][0], case.expected(x.astype("f8")), rtol=2e-5)


@pytest.mark.parametrize(("n", "dtype"), [(3, "f8"), (16, "f4"), (23, "f4")])
def test_small_products_with_an_epilogue(device: str, n: int, dtype: str) -> None:
    skip_repeats(device, n == 3)
    knl = lp.add_dtypes(lp.make_kernel(CUBE, PRODUCTS), {"x, w": dtype})
    run = scheduled(knl, "small_products", {"m": 1000, "n": n}, True).executor(device)
    for count in 1, 77:
        x, w = np.random.default_rng(0).integers(-9, 9, (2, count, n, n)).astype(dtype)
        assert_allclose(run(x=x, w=w)[1][0], 2 * x @ w.mT + x.mT)


def test_a_patch_of_a_stencil_in_three_dimensions(device: str) -> None:
    skip_repeats(device, False)
    body = "y[e, i, j] = x[e + 2, i + 1, j] + x[e, i + 2, j + 1] - x[e + 1, i, j + 2]"
    knl = lp.add_dtypes(lp.make_kernel(CUBE, body), {"x": "f4"})
    run = scheduled(knl, "stencil", {"m": 99, "n": 200}, False).executor(device)
    x = np.random.default_rng(0).integers(-9, 9, (25, 43, 43)).astype("f4")
    assert_allclose(run(x=x)[1][0], x[2:, 1:-1, :-2] + x[:-2, 2:, 1:-1] - x[1:-1, :-2, 2:])


def test_blocks_that_pass_through_stages(device: str) -> None:
    """The stages differ in their lengths and in their numbers of loops."""
    skip_repeats(device, True)
    knl = lp.make_kernel(
        "{[e, i, j, k, a, b, c, l, p]: 0 <= e < m and 0 <= i, j, k, l < 9 and 0 <= a, b, c, p < 5}",
        """for e
               for i, b, c
                   <> once = sum(p, w[i, p]*x[e, p, b, c])
                   <> wide[i, b, c] = once*once
               end
               y[e, a, j] = sum(l, w[l, a]*wide[l, a, 2]*w[j, 1])
           end""",
    )
    knl = lp.add_dtypes(lp.remove_unused_inames(knl), {"x, w": "f8"})
    scheduled(knl, "stages", {"m": 1000}, False)
    rng = np.random.default_rng(0)
    x, w = rng.random((7, 5, 5, 5)), rng.random((9, 5))
    wide = np.einsum("ip,epbc->eibc", w, x) ** 2
    expected = np.einsum("la,ela,j->eaj", w, wide[..., 2], w[:, 1])
    for title, _, candidate in lp.schedule_candidates(knl, small_gpu(), {"m": 1000}):
        if title.startswith("stages") and (device != "opencl" or "fetches=1, unrolls=1" in title):
            assert_allclose(candidate.executor(device)(x=x, w=w)[1][0], expected, err_msg=title)
