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


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize(
    "text",
    ["x + 1 > x", "x - 3 < x", "-x < 0", "x*x >= 0", "x**2 >= 0", "2*x // 2", "(x << 1) >> 1"],
)
def test_signed_arithmetic_wraps(device: str, text: str, dtype: Any) -> None:
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.array([most, least, most // 2 + 1, int(most**0.5) + 1, -5], dtype)
    y = output(kernel(ROW, f"<> x = xs[i]\ny[i] = {text}"), device, xs=x)
    assert_array_equal(y, eval(text, {"x": x}))


def test_a_product_of_narrow_integers_wraps(device: str) -> None:
    x = np.array([65535, 50000, 3], np.uint16)
    assert_array_equal(output(kernel(ROW, "y[i] = x[i]*x[i]*x[i]"), device, x=x), x * x * x)


@pytest.mark.parametrize("tag", [None, "l.0"])
@pytest.mark.parametrize("operation", ["sum", "product"])
@pytest.mark.parametrize("dtype", ["u8", "c8", "u4", "i1", "f4"])
def test_a_reduction_realized_before_its_type_is_known(
    dtype: str, operation: str, tag: str | None
) -> None:
    knl = kernel("{[i]: 0<=i<3}", f"y = {operation}(i, x[i])")
    x = np.array([2**60 + 1 if dtype == "u8" else 100, 50, 3], dtype)
    y = output(lp.realize_reduction(lp.tag_inames(knl, {"i": tag})), "cpu", x=x)
    assert (y.dtype, y) == (x.dtype, (np.sum if operation == "sum" else np.prod)(x, dtype=dtype))


def test_a_sum_of_halves_needs_its_type_before_it_is_realized() -> None:
    knl = lp.realize_reduction(kernel(ROW, "y = sum(i, x[i])"))
    with pytest.raises(lp.LoopyError, match="realized before its type was known"):
        output(knl, "cpu", x=np.ones(3, np.float16))


def test_loads_under_conditions_keep_their_order() -> None:
    knl = kernel("{[i, k]: 0<=i<n and 0<=k<2}", "y[i, k] = x[i, 1 - k] if keep[i, k] > 0 else 7")
    x = np.arange(200, dtype=np.int32).reshape(100, 2)
    y = output(lp.tag_inames(knl, "k:unr"), "cpu", x=x, keep=x % 3)
    assert_array_equal(y, np.where(x % 3, x[:, ::-1], 7))


def test_the_guard_of_a_select_does_not_overflow(device: str) -> None:
    knl = kernel(ROW, "y[i] = x[i] if 1000000*i > 5 else 7")
    assert_array_equal(output(knl, device, x=POINTS[:3]), [7, 1, 2])
    with pytest.raises(lp.LoopyError, match="index_dtype"):
        output(knl, device, x=POINTS)


def test_a_sum_too_long_to_optimize_still_wraps() -> None:
    knl = kernel(ROW, "y[i] = " + " + ".join(["x[i]"] * 9000))
    x = np.array([3, 2**30 + 1], np.int32)
    assert_array_equal(output(knl, "cpu", x=x), 9000 * x)
