"""Literals, indices and conditions at the edges of their integer types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_call import kernel, output

import warpwright as lp

ROW = "{[i]: 0<=i<n}"
POINTS = np.arange(5000)
HASHES = (1103515245 * POINTS + 12345).astype(np.int32)


def right_or_refused(compute: Callable[[], Any], expected: Any) -> None:
    try:
        assert_array_equal(compute(), expected)
    except lp.LoopyError as error:
        assert "index_dtype" in str(error)


@pytest.mark.parametrize(
    "text", ["2**40 + (1 << 33) + 100000*100000*x", "x*10**-3*1000", "2*3*u + (u & (1 << 4))"]
)
def test_arithmetic_on_literals_is_pythons(device: str, text: str) -> None:
    values = {"x": np.array([1000, -2000]), "u": np.array([2**63 + 21, 3], np.uint64)}
    knl = kernel(ROW, f"<> x = xs[i]\n<> u = us[i]\ny[i] = {text}")
    y = output(knl, device, xs=values["x"], us=values["u"])
    assert_array_equal(y, eval(text, values))


def test_unsigned_sizes_and_indices_meet_loops(device: str) -> None:
    knl = kernel(ROW, "y[i] = x[n - 1 - i] + x[at[i] + i]", lp.ValueArg("n", np.uint64))
    y = output(knl, device, x=np.array([1.0, 20, 300]), at=np.array([2, 0, 0], np.uint64))
    assert_array_equal(y, [600, 40, 301])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y[i] = 1 {if=1103515245*i + 12345 < x[i]}", HASHES < 0),
        (
            "<> h = 1103515245*i + 12345\ny[i] = h >> 16 if h < x[i] else 1",
            np.where(HASHES < 0, HASHES >> 16, 1),
        ),
    ],
)
def test_a_signed_hash_wraps(device: str, body: str, expected: Any) -> None:
    assert_array_equal(output(kernel(ROW, body), device, x=np.zeros(5000, np.int32)), expected)


def test_a_dividend_in_an_index_does_not_wrap(device: str) -> None:
    x = np.arange(1000033, dtype=np.int32)

    def permuted(**options: Any) -> Any:
        source = lp.GlobalArg("x", x.dtype, shape=x.shape)
        knl = kernel(ROW, "y[i] = x[500003*i % 1000033]", source, **options)
        return output(knl, device, x=x, n=5000)

    right_or_refused(permuted, 500003 * POINTS % 1000033)
    assert_array_equal(permuted(index_dtype=np.int64), 500003 * POINTS % 1000033)


def test_constant_bounds_past_the_index_type(device: str) -> None:
    knl = kernel("{[i]: 3000000000<=i<3000000002}", "y[i - 3000000000] = i")
    right_or_refused(lambda: output(knl, device), [3000000000, 3000000001])


def test_an_affine_access_past_an_array_without_a_shape_is_refused(device: str) -> None:
    knl = kernel(ROW, "y[i] = x[2*i]", lp.GlobalArg("x", np.float64))
    assert_array_equal(output(knl, device, x=np.arange(5.0), n=3), [0, 2, 4])
    with pytest.raises(lp.LoopyError, match=r"(?s)`x` is too short.*x\[6\]"):
        output(knl, device, x=np.arange(6.0), n=4)


@pytest.mark.parametrize("operator", ["<", "==", ">="])
def test_signed_and_unsigned_words_compare_exactly(operator: str, device: str) -> None:
    signed, unsigned = [-1, 2**62, 2**62 + 1, 2**62], [2**64 - 1, 2**62 + 1, 2**62, 2**62]
    knl = kernel(ROW, f"y[i] = 2*(s[i] {operator} u[i]) + (u[i] {operator} s[i])")
    y = output(knl, device, s=np.array(signed, np.int64), u=np.array(unsigned, np.uint64))
    assert_array_equal(y, {"<": [2, 2, 1, 0], "==": [0, 0, 0, 3], ">=": [1, 1, 2, 3]}[operator])
