"""WARPWRIGHT_CHECK=1: indices that depend on data are checked as the kernel runs."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_call import kernel, output
from test_call import where as where

import warpwright as lp

X = np.arange(10.0, 14.0)


@pytest.fixture(autouse=True)
def checking(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("WARPWRIGHT_CHECK", "1")


def gather(body: str, shape: Any = None) -> Any:
    knl = kernel("{[i]: 0<=i<n}", body, lp.GlobalArg("x", np.float64, shape=shape))
    return lp.split_iname(knl, "i", 2, outer_tag="g.0", inner_tag="l.0")


@pytest.mark.parametrize(
    ("access", "shape"), [("x[at[i]]", "m"), ("x[at[i]]", None), ("x[[at[i]]]", "m")]
)
def test_the_statement_and_the_index_are_reported(where: str, access: str, shape: Any) -> None:
    execute = gather(f"y[i] = {access} {{id=fetch}}", shape).executor(where)
    assert_array_equal(execute(x=X, at=np.array([3, 0, 1]))[1][0], [13, 10, 11])
    for x, outside in [(X, 4), (X, -1), (X, 2**40), (X[:0], 0)]:
        with pytest.raises(lp.LoopyError, match=rf"(?s){outside} is outside 0\.\.{len(x)}.*fetch"):
            execute(x=x, at=np.array([0, 0, outside]))


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = x[at[i]] if at[i] >= 0 else 0",
        "y[i] = 0 if at[i] < 0 or x[at[i]] < 0 else x[at[i]]",
        "if at[i] >= 0\n y[i] = x[at[i]]\nend",
    ],
)
def test_an_access_that_is_not_made_is_no_fault(where: str, body: str) -> None:
    execute = gather(body, "m").executor(where)
    assert_array_equal(execute(x=X, at=np.array([3, -1]))[1][0], [13, 0])
    with pytest.raises(lp.LoopyError, match="7 is outside"):
        execute(x=X, at=np.array([7, -1]))


def test_each_axis_and_each_level_is_checked(where: str) -> None:
    knl = gather("y[i] = x[0, at[at[i]]]", (2, 2))
    knl = knl.with_kernel(
        knl.default_entrypoint.copy(
            args=[
                arg.copy(shape=("n",), dim_tags=None) if arg.name == "at" else arg
                for arg in knl.default_entrypoint.args
            ]
        )
    )
    with pytest.raises(lp.LoopyError, match=r"`x`.* 2 is outside 0\.\.2 on axis 1"):
        output(knl, where, x=X.reshape(2, 2), at=np.array([0, 1, 2]))
    with pytest.raises(lp.LoopyError, match=r"`at`.* 99 is outside"):
        output(knl, where, x=X.reshape(2, 2), at=np.array([0, 99]))


def test_loop_bounds_from_data_are_covered(where: str) -> None:
    knl = lp.make_kernel(
        ["{[i]: 0<=i<n}", "{[j]: 0<=j<stop}"],
        "for i\n <> stop = stops[i]\n y[i] = sum(j, x[j])\nend",
        [lp.GlobalArg("x", np.float64, shape="m"), ...],
    )
    assert_array_equal(output(knl, where, x=X, stops=np.array([0, 4], np.int32)), [0, 46])
    with pytest.raises(lp.LoopyError, match="4 is outside"):
        output(knl, where, x=X, stops=np.array([5], np.int32))
