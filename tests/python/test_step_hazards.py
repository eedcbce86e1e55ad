"""Kernels on which a plain rewrite would change the result: steps keep it, or refuse."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp
from warpwright.transform.diff import diff_kernel

X = np.arange(1.0, 5.0)
FIVE = lp.TemporaryVariable("t", initializer=np.array(5.0), address_space=lp.AddressSpace.PRIVATE)


def kernel(body: Any, *data: Any, **options: Any) -> lp.TranslationUnit:
    domains = ["{[i]: 0 <= i < 4}", "{[j]: 0 <= j < 4}"]
    return lp.make_kernel(domains, body, [*data, ...], **options)


def outputs(knl: lp.TranslationUnit) -> list[Any]:
    return [array.tolist() for array in knl(x=X)[1]]


@pytest.mark.parametrize(
    ("body", "data", "reason"),
    [
        ("<> t = 0 {id=z, if=i == 0, inames=i}\nt = t + i*x[i] {id=a, dep=z}\ny[i] = t {dep=a}",
         (), "no common factor"),
        ("<> t[i] = 0 {id=z}\nt[i] = t[i] + i*x[j] {id=a, dep=z}\ny[i] = t[i // 2] {dep=a}",
         (), "no common factor"),
        ("<int32> t = 0 {id=z}\nt = t + 0.5*x[i] {id=a, dep=z}\ny[0] = t {dep=a}",
         (), "is an integer"),
        ("t = t + 2*x[i] {id=a}\ny[0] = t {dep=a}", (FIVE,), "has an initializer"),
        ("t[0] = 0 {id=z}\nt[0] = t[0] + 2*x[i] {id=a, dep=z}\ny[0] = t[[0]] {dep=a}",
         (lp.TemporaryVariable("t", np.float64, (1,)),), "without an index"),
    ],
)  # fmt: skip
def test_factors_stay_where_a_total_would_change(body: str, data: Any, reason: str) -> None:
    with pytest.raises(lp.LoopyError, match=reason):
        lp.collect_common_factors_on_increment(kernel(body, *data), "t")


def test_factors_stay_in_a_total_that_bounds_a_loop() -> None:
    body = "<int32> t = 0 {id=z}\nt = t + 2*i {id=a, dep=z}\ny[0] = sum(j, 1) {dep=a}"
    knl = lp.make_kernel(["{[i]: 0 <= i < 4}", "{[j]: 0 <= j < t}"], body)
    with pytest.raises(lp.LoopyError, match="bounds a loop"):
        lp.collect_common_factors_on_increment(knl, "t")


def test_whole_factors_leave_an_integer_total() -> None:
    knl = kernel("<int32> t = 0 {id=z, inames=i}\nt = t + i*j {id=a, dep=z}\ny[i] = t {dep=a}")
    assert_array_equal(lp.collect_common_factors_on_increment(knl, "t")()[1][0], [0, 6, 12, 18])


@pytest.mark.parametrize(
    ("body", "data", "reason"),
    [
        ("t = t*x[i] {id=a}\ny = t {dep=a}", (FIVE,), "has an initializer"),
        ("s = s + x[i] {id=a}\ny = 2*s {dep=a}",
         (lp.GlobalArg("s", np.float64, ()),), "both an input and an output"),
        ("s = s + x[i] {id=a}\ny = s*s {dep=a}",
         (lp.GlobalArg("s", np.float64, (), is_input=False),), "updated before it is set"),
        ([lp.CInstruction("i", "t = x[i];", read_variables="x", assignees="t", id="a"),
          "y[i] = t {dep=a}"],
         (lp.TemporaryVariable("t", np.float64, ()), lp.GlobalArg("x", np.float64, (4,))),
         "only plain assignments"),
    ],
)  # fmt: skip
def test_derivatives_that_would_be_wrong_are_refused(body: Any, data: Any, reason: str) -> None:
    with pytest.raises(lp.LoopyError, match=reason):
        diff_kernel(kernel(body, *data), "y", "x")


def test_a_derivative_needs_only_what_its_output_does() -> None:
    knl = lp.add_dtypes(kernel("y[i] = x[i]**2\nz[i] = tgamma(x[i])"), {"x": np.float64})
    assert_allclose(outputs(diff_kernel(knl, "y", "x")[0]), [np.diag(2 * X)])
    with pytest.raises(lp.LoopyError, match="no axis 3"):
        diff_kernel(knl, "y", "x", batch_axes_in_by=[3])


def test_an_integer_output_has_no_slope() -> None:
    knl = kernel("y[i] = x[i]*x[i]", lp.GlobalArg("y", np.int32, (4,)))
    assert not np.any(outputs(diff_kernel(knl, "y", "x")[0]))


@pytest.mark.parametrize(
    "step",
    [
        lambda knl: diff_kernel(knl, "y", "x"),
        lambda knl: lp.to_batched(knl, 2, "x, y"),
        lambda knl: lp.split_array_axis(knl, "a", 0, 3),
        lambda knl: lp.assignment_to_subst(knl, "a"),
    ],
)
def test_one_view_of_a_storage_does_not_change_alone(step: Callable[[Any], Any]) -> None:
    view = lp.TemporaryVariable("b", np.float64, (4,))
    knl = kernel("<float64> a[i] = x[i] {id=w}\ny[j] = b[3 - j] {dep=w}", view)
    with pytest.raises(lp.LoopyError, match="values pass between"):
        step(lp.alias_temporaries(knl, "a, b", synchronize_for_exclusive_use=False))


def test_a_batch_does_not_share_a_changing_initial_value() -> None:
    with pytest.raises(lp.LoopyError, match="only the first of a batch"):
        lp.to_batched(kernel("t = t + x[i] {id=a}\ny = t {dep=a}", FIVE), 2, "x, y")


@pytest.mark.parametrize(
    ("body", "step"),
    [
        ("<> t = x[i] {id=w}\nf(t_subst) := t + t_subst\ny[i] = f(1) {dep=w, inames=i}",
         lambda knl: lp.assignment_to_subst(knl, "t")),
        ("f(j_0) := sum(j, x[j]*j_0)\nz[i] = sum(j, x[j])\ny[i] = f(i)",
         lp.make_reduction_inames_unique),
    ],
)  # fmt: skip
def test_new_names_avoid_the_parameters_of_rules(body: str, step: Callable[[Any], Any]) -> None:
    assert outputs(step(kernel(body))) == outputs(kernel(body))


@pytest.mark.parametrize(
    ("body", "step", "reason"),
    [
        ("f(g) := g + 2*x[i]\ny[i] = f(3)",
         lambda knl: lp.extract_subst(knl, "g", "2*x[i]"), "already in use"),
        ("y[i] = sin(x[i]) + 2*x[i]",
         lambda knl: lp.extract_subst(knl, "sin", "2*x[p]", "p"), "already in use"),
        ("<> t = x[i] {id=w}\nf(i) := t + i\ny[i] = f(1) {dep=w}",
         lambda knl: lp.assignment_to_subst(knl, "t"), "hides it"),
        ("<> a[i] = x[i]\n<> b[i] = x[i]\nf(c) := a[c]\ny[i] = f(i) + b[i]",
         lambda knl: lp.concatenate_arrays(knl, "a, b", "c"), "hides it"),
    ],
)  # fmt: skip
def test_a_hidden_name_is_refused(body: str, step: Callable[[Any], Any], reason: str) -> None:
    with pytest.raises(lp.LoopyError, match=reason):
        step(kernel(body))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("f := x[i]\n<> t = x[i]\ny[i] = f + t",
         "f := 3*x[i]\n<> t = 5*x[i] {id=w}\ng(f_0, t_0) := f + f_0 + t\nz[i] = g(1, 9) {dep=w}"),
        ("f := x[i]\ny[i] = f", "f := 3*x[i]\ng(f) := f + 1\nz[i] = g(1) + f"),
        ("sin(p) := 2*p\ny[i] = sin(x[i])", "z[i] = sin(x[i])"),
    ],
)  # fmt: skip
def test_fused_kernels_keep_the_meanings_of_their_names(first: str, second: str) -> None:
    parts = [kernel(first, name="first"), kernel(second, name="second")]
    assert outputs(lp.fuse_kernels(parts)) == outputs(parts[0]) + outputs(parts[1])


def test_fused_arguments_keep_their_alignment() -> None:
    aligned = kernel("z[i] = x[i]", lp.GlobalArg("x", shape=4, alignment=64), name="second")
    fused = lp.fuse_kernels([kernel("y[i] = x[i]"), aligned])
    assert fused.default_entrypoint.arg_dict["x"].alignment == 64


def test_a_callee_does_not_take_the_name_of_a_function_in_use() -> None:
    callee = lp.make_function("{[e]: 0 <= e < 4}", "v[e] = 2*u[e]", name="twice")
    unit = lp.merge([kernel("y[i] = sin(x[i])"), callee])
    with pytest.raises(lp.LoopyError, match="built-in function `sin`"):
        lp.rename_callable(unit, "twice", "sin")
