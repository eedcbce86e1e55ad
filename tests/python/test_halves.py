"""float16 and bfloat16 on every device, against numpy and ml_dtypes."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp

ROW = "{[i]: 0 <= i < n}"
MATRIX = "{[i, j, k]: 0 <= i, j < 3 and 0 <= k < n}"

pytestmark = [
    pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def run(knl: Any, device: str, **arguments: Any) -> dict[str, Any]:
    return dict(lp.set_options(knl, return_dict=True).executor(device)(**arguments)[1])


def every(half: Any) -> Any:
    return np.arange(1 << 16, dtype=np.uint16).view(half)


def assert_same(found: Any, expected: Any) -> None:
    assert found.dtype == expected.dtype
    found, expected = found.astype("f8"), expected.astype("f8")
    assert_array_equal(found, expected)
    assert_array_equal(*(np.signbit(x[~np.isnan(x)]) for x in (found, expected)))


def test_conversions_round_to_nearest_and_even(device: str, half: Any) -> None:
    exact = every(half).astype("f4")
    middle = exact / 2 + np.roll(exact, 1) / 2
    single = np.concatenate([exact, middle, *(np.nextafter(middle, to) for to in (0, np.inf))])
    name = np.dtype(half).name
    knl = lp.make_kernel(ROW, f"down[i] = {name}(x[i])\nup[i] = float32(h[i])")
    h = np.resize(every(half), len(single))
    outputs = run(knl, device, x=single.astype("f4"), h=h)
    assert_same(outputs["down"], single.astype("f4").astype(half))
    assert_same(outputs["up"], h.astype("f4"))


def test_a_double_rounds_once(device: str, half: Any) -> None:
    step = float(ml_dtypes.finfo(half).eps)
    x = np.array([1 + step / 2 + 2.0**-40, -1 - 3 * step / 2 + 2.0**-40, 1e300, -1e-300, np.nan])
    name = np.dtype(half).name
    knl = lp.make_kernel(ROW, f"y[i] = {name}(x[i])\nz[i] = {name}({float(x[0])!r})*h[i]")
    outputs = run(knl, device, x=x, h=np.ones(5, half))
    assert_same(outputs["y"], np.array([1 + step, -1 - step, np.inf, -0.0, np.nan]).astype(half))
    assert_same(outputs["z"], np.full(5, 1 + step).astype(half))


def test_each_operation_rounds(device: str, half: Any) -> None:
    a = every(half)
    b = np.random.default_rng(1).permutation(a)
    s = half(0.3)
    cases = {
        "A*B + A - B": a * b + a - b,
        "0.1*A + 2": half(0.1) * a + half(2),
        "s*A": s * a,
        "-A": -a,
        "A**2": a * a,
        "A < B": a < b,
        "abs(A) if A != 1 else B": np.where(a != 1, abs(a), b),
        "isnan(A)": np.isnan(a),
        "floor(A)": np.floor(a),
    }
    lines = [f"y{number}[i] = {text}" for number, text in enumerate(cases)]
    outputs = run(lp.make_kernel(ROW, ["A := a[i]", "B := b[i]", *lines]), device, a=a, b=b, s=s)
    for number, expected in enumerate(cases.values()):
        assert_same(outputs[f"y{number}"], expected)


def test_functions_are_within_a_rounding(device: str, half: Any) -> None:
    x = np.linspace(0.1, 4, 50).astype(half)
    knl = lp.make_kernel(ROW, "y[i] = max(exp(x[i]) / sqrt(x[i]), 3)")
    y = run(knl, device, x=x)["y"]
    expected = np.maximum(np.exp(x) / np.sqrt(x), half(3))
    assert y.dtype == half
    assert_allclose(y.astype("f8"), expected.astype("f8"), 2 * float(ml_dtypes.finfo(half).eps))


@pytest.mark.parametrize("on_lanes", [False, True])
def test_sums_and_their_products_are_float32(device: str, half: Any, on_lanes: bool) -> None:
    # Every partial sum is exact in float32, and no product is in a half.
    a = np.random.default_rng(2).choice([101, 103, 107], (3, 1000)).astype(half)
    knl = lp.make_kernel(
        MATRIX,
        "<float32> wide = sum(k, a[i, k]*a[j, k])\nc[i, j] = wide\nmean[i] = sum(k, a[i, k]) / n",
    )
    knl = lp.make_reduction_inames_unique(knl)
    if on_lanes:
        for loop in sorted(knl.default_entrypoint.all_inames() - {"i", "j", "k"}):
            knl = lp.split_iname(knl, loop, 8, inner_tag="l.0")
    outputs, exact = run(knl, device, a=a), a.astype("f8")
    assert_same(outputs["c"], (exact @ exact.T).astype("f4"))
    assert_same(outputs["mean"].astype(half), exact.mean(1).astype(half))


def test_a_sum_of_halves_is_stored_as_a_half(device: str, half: Any) -> None:
    knl = lp.make_kernel(ROW, "total = 0.5*sum(i, x[i])")
    assert_same(run(knl, device, x=np.ones(4096, half))["total"], np.array(2048, half))


def test_atomic_updates(device: str, half: Any) -> None:
    bins = lp.GlobalArg("bins", half, shape=3, for_atomic=True)
    knl = lp.make_kernel(ROW, "bins[i % 3] = bins[i % 3] + x[i] {atomic}", [bins, ...])
    knl = lp.split_iname(knl, "i", 16, outer_tag="g.0", inner_tag="l.0")
    outputs = run(knl, device, bins=np.zeros(4, half)[:3], x=np.ones(100, half))
    assert_same(outputs["bins"], np.array([34, 33, 33], half))


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_torch_tensors(half: Any, place: str) -> None:
    torch = pytest.importorskip("torch")
    if place == "cuda" and not torch.cuda.is_available():
        pytest.skip("torch finds no GPU")
    x = torch.linspace(-3, 3, 99, dtype=getattr(torch, np.dtype(half).name), device=place)
    (y,) = lp.make_kernel(ROW, "y[i] = x[i]*x[i] + 1")(x=x)[1]
    assert y.dtype == x.dtype
    assert torch.equal(y, x * x + 1)


def test_cupy_arrays(half: Any) -> None:
    cupy = pytest.importorskip("cupy")
    x = np.linspace(-3, 3, 99).astype(half)
    (y,) = lp.make_kernel(ROW, "y[i] = x[i]*x[i] + 1")(x=cupy.asarray(x))[1]
    assert_same(y.get(), x * x + half(1))
