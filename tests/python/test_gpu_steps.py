"""The steps for GPUs keep a kernel's results on every device, and say what they refuse."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp

MATRIX = "{[i, k]: 0 <= i < m and 0 <= k < n}"


def run(knl: Any, device: str, **arguments: Any) -> dict[str, Any]:
    return dict(lp.set_options(knl, return_dict=True).executor(device)(**arguments)[1])


def typed(domain: Any, body: str, dtype: Any = "int32", **options: Any) -> Any:
    return lp.add_dtypes(lp.make_kernel(domain, body, **options), {"a": dtype})


def numbers(*shape: int, dtype: Any = "int32") -> Any:
    return np.random.default_rng(3).integers(-9, 10, shape).astype(dtype)


def cuda_code(knl: Any) -> str:
    return str(lp.generate_code_v2(knl.copy(target=lp.CudaTarget())).device_code())


@pytest.mark.parametrize("num_parts", [None, 3])
def test_a_split_reduction_keeps_its_epilogue(device: str, num_parts: int | None) -> None:
    knl = typed(MATRIX, "<> s = 2*i\n<> t = sum(k, a[i, k]) + s\ny[i] = t*t - max(k, a[i, k])")
    knl = lp.split_reduction_across_groups(knl, "k", 16, num_parts=num_parts, outer_tag="g.0")
    knl = lp.tag_inames(knl, "i_partial:g.1, k_inner:l.0, i:g.0")
    for a in numbers(5, 100), numbers(2, 1):
        expected = (a.sum(1) + 2 * np.arange(len(a))) ** 2 - a.max(1)
        assert_array_equal(run(knl, device, a=a)["y"], expected)


@pytest.mark.parametrize("num_parts", [None, 3])
def test_a_split_reduction_may_have_no_terms(device: str, num_parts: int | None) -> None:
    knl = typed("{[i, k]: 0 <= i < n and 0 <= k < i}", "y[i] = sum(k, a[k]) + 1")
    knl = lp.split_reduction_across_groups(knl, "k", 4, num_parts=num_parts, outer_tag="g.0")
    a = numbers(22)
    assert_array_equal(run(knl, device, a=a)["y"], np.r_[0, a.cumsum()] + 1)


def test_parts_without_terms_are_computed_after_further_steps(device: str) -> None:
    knl = typed("{[k]: 0 <= k < n}", "y = product(k, a[k])")
    knl = lp.split_reduction_across_groups(knl, "k", 4, num_parts=20)
    knl = lp.split_iname(knl, "k_part", 8, outer_tag="g.1", inner_tag="g.0")
    assert run(knl, device, a=np.array([2, 3, 4], "i4"))["y"] == 24


def test_a_split_argmax_finds_the_first(device: str) -> None:
    knl = typed("{[k]: 0 <= k < n}", "most, at = argmax(k, a[k], k)", "float32")
    knl = lp.split_reduction_across_groups(knl, "k", 8, num_parts=4, outer_tag="g.0")
    a = numbers(200, dtype="f4")
    outputs = run(lp.tag_inames(knl, "k_inner:l.0"), device, a=a)
    assert (outputs["most"], outputs["at"]) == (a.max(), a.argmax())


def test_partial_sums_of_halves_are_float32(device: str) -> None:
    knl = typed("{[k]: 0 <= k < n}", "y = sum(k, a[k]*a[k]) / 1000", "float16")
    knl = lp.split_reduction_across_groups(knl, "k", 100, outer_tag="g.0")
    y = run(knl, device, a=np.full(1000, 150, "f2"))["y"]
    assert (y.dtype, y) == (np.float16, np.float16(150**2))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("<> s = a[i, 0]\ny[i] = sum(k, s*a[i, k])", "cannot finish before"),
        ("for i\n a[i + 1, 0] = sum(k, a[i, k])\n end", "cannot finish before"),
        ("y[i] = sum(k, a[i, k]) if i > 0 else 0", "inside another reduction, a choice"),
        ("y[i, k] = a[i, k]", "not only the loop of reductions"),
    ],
)
def test_splits_that_are_refused(body: str, words: str) -> None:
    with pytest.raises(lp.LoopyError, match=words):
        lp.split_reduction_across_groups(typed(MATRIX, body), "k", 8)


def on_lanes(knl: Any, loops: str, lanes: int) -> Any:
    knl = lp.split_iname(knl, "i", 3, outer_tag="g.0", inner_tag="l.1")
    for loop in loops:
        knl = lp.split_iname(knl, loop, lanes, inner_tag="l.0")
    return lp.shuffle_reduction(knl, [f"{loop}_inner" for loop in loops if loop != "j"])


@pytest.mark.parametrize("lanes", [4, 32, 96])
def test_shuffled_reductions_in_a_row(device: str, lanes: int) -> None:
    knl = typed(
        "{[i, j, k, l]: 0 <= i < m and 0 <= j, k, l < n}",
        "<> most, <> at = argmax(k, a[i, k], k)\n<> total = sum(l, a[i, l] - most)\n"
        "y[i, j] = a[i, j]*total + at",
        "float64",
    )
    knl = on_lanes(knl, "jkl", lanes)
    for a in numbers(7, 150, dtype="f8"), numbers(1, 3, dtype="f8"):
        total = (a - a.max(1, keepdims=True)).sum(1, keepdims=True)
        assert_array_equal(run(knl, device, a=a)["y"], a * total + a.argmax(1)[:, None])
    code = cuda_code(knl)
    assert "__shfl_xor_sync" in code
    assert ("__syncthreads" in code) == (lanes > 32)


@pytest.mark.parametrize("dtype", ["int8", "float16", "complex128"])
def test_shuffles_carry_every_type(device: str, dtype: str) -> None:
    knl = typed(MATRIX, "y[i] = sum(k, a[i, k])\nz[i] = any(k, a[i, k] == 9)", dtype)
    a = numbers(8, 13, dtype=dtype)
    outputs = run(on_lanes(knl, "k", 8), device, a=a)
    assert_array_equal(outputs["y"], a.sum(1))
    assert_array_equal(outputs["z"], (a == 9).any(1))


def test_shuffles_that_are_refused() -> None:
    knl = typed(MATRIX, "y[i] = sum(k, a[i, k])")
    with pytest.raises(lp.LoopyError, match="not a reduced loop with the tag"):
        lp.shuffle_reduction(knl, "k")
    with pytest.raises(lp.LoopyError, match="neither divides 32"):
        on_lanes(knl, "k", 12)
    prepared = lp.preprocess_kernel(on_lanes(knl, "k", 8).copy(target=lp.CudaTarget()))
    with pytest.raises(lp.LoopyError, match="prepared with shuffles"):
        prepared.executor("cpu")(a=numbers(2, 2))


def tiled_transpose(side: int) -> Any:
    knl = typed(MATRIX, "y[k, i] = a[i, k]", "float32")
    knl = lp.split_iname(knl, "i", side, outer_tag="g.0", inner_tag="l.0")
    knl = lp.split_iname(knl, "k", side, outer_tag="g.1", inner_tag="l.1")
    return lp.add_prefetch(knl, "a", "i_inner, k_inner", default_tag="l.auto")


@pytest.mark.parametrize(("side", "unit"), [(32, 1), (16, 4), (12, 2)])
def test_a_swizzled_tile_holds_every_element(device: str, side: int, unit: int) -> None:
    knl, a = lp.swizzle_array(tiled_transpose(side), "a_fetch", unit), numbers(45, 70, dtype="f4")
    assert_array_equal(run(knl, device, a=a)["y"], a.T)
    assert " ^ " in cuda_code(knl)


@pytest.mark.parametrize(
    ("name", "side", "unit", "words"),
    [("a", 8, 1, "temporary"), ("a_fetch", 7, 1, "even number"), ("a_fetch", 8, 3, "power of two")],
)
def test_swizzles_that_are_refused(name: str, side: int, unit: int, words: str) -> None:
    with pytest.raises(lp.LoopyError, match=words):
        lp.swizzle_array(tiled_transpose(side), name, unit)


@pytest.mark.parametrize(("dtype", "lanes"), [("float32", 4), ("float16", 8), ("float64", 4)])
def test_wide_accesses_test_their_alignment(device: str, dtype: str, lanes: int) -> None:
    a = lp.GlobalArg("a", dtype, shape="m, n", offset="skip")
    knl = lp.make_kernel(MATRIX, "y[i, k] = a[i, k] + a[i, k]", [a, lp.ValueArg("skip", "i4"), ...])
    knl = lp.split_iname(knl, "k", lanes, inner_tag="vec")
    knl = lp.split_iname(
        lp.tag_inames(knl, "i:g.1"), "k_outer", 4, outer_tag="g.0", inner_tag="l.0"
    )
    for n in 64, 67:
        values = numbers(3, n, dtype=dtype)
        assert_array_equal(run(knl, device, a=values, skip=0)["y"], 2 * values)
    code = cuda_code(knl)
    for test in "(size_t) &a[0]", "(size_t) &y[0]", f"(n & {lanes - 1})", f"(skip & {lanes - 1})":
        assert test in code


def test_a_ragged_register_tile_shares_its_loads(device: str) -> None:
    knl = lp.make_kernel("{[i, j, k]: 0 <= i, j, k < n}", "c[i, j] = sum(k, a[i, k]*b[k, j])")
    knl = lp.split_iname(lp.add_dtypes(knl, {"a, b": "float32"}), "k", 8)
    for axis, loop in enumerate("ji"):
        knl = lp.split_iname(knl, loop, 8, outer_tag=f"g.{axis}")
        knl = lp.split_iname(knl, f"{loop}_inner", 4, outer_tag="ilp", inner_tag=f"l.{axis}")
    for array, loop in ("a", "i"), ("b", "j"):
        swept = f"{loop}_inner_outer, {loop}_inner_inner, k_inner"
        outer = "i_outer, j_outer, k_outer"
        knl = lp.add_prefetch(knl, array, swept, fetch_outer_inames=outer, default_tag="l.auto")
    a = numbers(13, 13, dtype="f4")
    assert_allclose(run(knl, device, a=a, b=a)["c"], a @ a)
    lines = cuda_code(knl).splitlines()
    updates = [at for at, line in enumerate(lines) if "]*b_fetch[" in line]
    assert updates
    assert not any("if (" in lines[at - 1] for at in updates)


@pytest.mark.parametrize(("stages", "versions"), [(2, 2), (9, 1)])
def test_loops_between_many_barriers_keep_one_version_for_pocl(stages: int, versions: int) -> None:
    lines = []
    for s in range(stages):
        after = f"add{s - 1}" if s else ""
        lines.append(f"<> t{s}[i] = x[i] + {s} + k {{id=fill{s}, dep=*{after}, inames=i:k}}")
        lines.append(
            f"y[i, 2*k + c] = y[i, 2*k + c] + sum(n{s}, t{s}[n{s}]) {{id=add{s}, dep=*fill{s}}}"
        )
    rows = "{[i, k, c]: 0 <= i < 4 and 0 <= c < 2 and 0 <= 2*k + c < 7}"
    sums = [f"{{[n{s}]: 0 <= n{s} < 4}}" for s in range(stages)]
    knl = lp.make_kernel([rows, *sums], "\n".join(lines), target=lp.OpenCLTarget())
    knl = lp.tag_inames(lp.add_dtypes(knl, {"x, y": np.float32}), "i:l.0, c:ilp")
    assert lp.generate_code_v2(knl).device_code().count("for (int n0 ") == versions

    x, y = np.ones(4, np.float32), np.zeros((4, 7), np.float32)
    knl.executor("opencl")(x=x, y=y)
    assert_array_equal(y[0], sum(4 * (1 + s + np.arange(7) // 2) for s in range(stages)))
