"""Reductions and scans under every tag, on each device, against numpy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp

Run = Callable[..., dict[str, Any]]


@pytest.fixture(params=["cpu", "opencl"])
def run(request: pytest.FixtureRequest) -> Run:
    """Calls a kernel on one device, and returns its outputs by name."""
    queue = [request.getfixturevalue("queue")] if request.param == "opencl" else []
    return lambda knl, **arguments: lp.set_options(knl, return_dict=True)(*queue, **arguments)[1]


def whole_numbers(*shape: int) -> Any:
    return np.random.default_rng(1).integers(-50, 50, shape).astype(np.float64)


@pytest.mark.parametrize(
    ("length", "outer", "inner"),
    [(4, None, "ilp"), (4, None, "vec"), (100, None, "l.0"), (5, "g.0", None), (64, "g.0", "l.0")],
)
def test_sum_and_argmax(run: Run, length: int, outer: str | None, inner: str | None) -> None:
    knl = lp.make_kernel("{[i]: 0 <= i < n}", "total = sum(i, x[i])")
    extreme = lp.make_kernel("{[i]: 0 <= i < n}", "best, at = argmax(i, x[i], i)")
    knl, extreme = (
        lp.split_iname(whole, "i", length, outer_tag=outer, inner_tag=inner)
        for whole in (knl, extreme)
    )
    assert run(knl, x=whole_numbers(0))["total"] == 0
    for n in (1, 5003):
        x = whole_numbers(n)
        assert run(knl, x=x)["total"] == x.sum()
        assert run(extreme, x=x)["at"] == x.argmax()
    x[[700, 90]] = np.nan
    assert run(extreme, x=x)["at"] == 90


def test_every_lane_sees_the_sum_of_its_row(run: Run) -> None:
    knl = lp.make_kernel(
        "{[row, i, j]: 0 <= row < n and 0 <= i < 40 and 0 <= j < 48}",
        """
        for row
            <> total = sum(i, x[row, i])
            y[row, j] = total + j
        end
        """,
    )
    x = whole_numbers(3, 40)
    y = run(lp.tag_inames(knl, "row:g.0, i:l.0, j:l.0"), x=x)["y"]
    assert_array_equal(y, x.sum(axis=1)[:, None] + np.arange(48))


def test_sum_over_groups_inside_sequential_loops(run: Run) -> None:
    knl = lp.make_kernel(
        "{[r, k, g]: 0 <= r < 2 and 0 <= k < 3 and 0 <= g < n}",
        "y[r] = max(k, sum(g, x[r, k, g]))",
    )
    x = whole_numbers(2, 3, 7)
    assert_array_equal(run(lp.tag_inames(knl, "g:g.0"), x=x)["y"], x.sum(axis=2).max(axis=1))


@pytest.mark.parametrize(("length", "tag"), [(9, None), (9, "l.0"), (200, "l.0")])
def test_scan(run: Run, length: int, tag: str | None) -> None:
    knl = lp.make_kernel(
        f"{{[row, i, j]: 0 <= row < 3 and 0 <= i < {length} and 0 <= j < 2*i}}",
        "y[row, i] = sum(j, x[row, j])",
    )
    knl = lp.tag_inames(lp.add_dtypes(knl, {"x": np.float64}), {"row": "g.0", "i": tag})
    x = whole_numbers(3, 2 * length - 2)
    y = run(lp.realize_reduction(knl, force_scan=True), x=x)["y"]
    assert_array_equal(y[:, 0], 0)
    assert_array_equal(y[:, 1:], x.cumsum(axis=1)[:, 1::2])


def test_simultaneous_reductions_under_a_condition(run: Run) -> None:
    body = """
        <> wanted = x[0] != 0
        if wanted
            <> plain = simul_reduce(sum, i, i)
            y = plain + simul_reduce(sum, i, i*i)
        end
        """
    outputs = run(lp.make_kernel("{[i]: 0 <= i < 4}", body), x=np.ones(1))
    assert outputs["y"] == 20


def test_a_reduction_over_no_loops_is_its_term(run: Run) -> None:
    knl = lp.make_kernel("{[i]: 0 <= i < 3}", "y[i] = reduce(any, [], x[i])")
    x = whole_numbers(3)
    assert_array_equal(run(knl, x=x)["y"], x)
