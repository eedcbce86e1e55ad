"""Values that are easily taken for others: members, symbols, no terms, and parts of numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp

PAIR = np.dtype([("a", np.float32), ("b", np.float32)])
TWO = "{[i]: 0 <= i < 2}"


def run(knl: Any, device: str = "cpu", **arguments: Any) -> dict[str, Any]:
    outputs: dict[str, Any] = lp.set_options(knl, return_dict=True).executor(device)(**arguments)[1]
    return outputs


def in_blocks(body: str, dtype: Any, shape: tuple[int, ...] = ()) -> Any:
    return lp.make_kernel(
        ["{[i, j]: 0 <= i, j < 3}", "{[k]: 0 <= k < 2}", "{[m]: 0 <= m < j}"],
        f"for i\nfor j\n{body}\nend\nend",
        [lp.TemporaryVariable("t", dtype, shape=shape), lp.GlobalArg("y", np.float32, (3, 3))],
        seq_dependencies=True,
    )


def filled(knl: Any) -> Any:
    return run(knl, y=np.zeros((3, 3), np.float32))["y"].tolist()


def float2() -> Any:
    return pytest.importorskip("pyopencl.cltypes").float2


@pytest.mark.parametrize(
    ("fresh", "read", "carried", "shape"),
    [("t.a", "t.b", "t.b", ()), ("t.x", "t.y", "t.s1", ()), ("t[k]", "t[2]", "t[2]", (3,))],
)
def test_a_store_to_one_part_leaves_another_carried(
    fresh: str, read: str, carried: str, shape: tuple[int, ...]
) -> None:
    dtype = np.float32 if shape else PAIR if fresh == "t.a" else float2()
    body = f"{fresh} = 1\ny[i, j] = {read} {{if=i + j > 0}}\n{carried} = 10*i + j"
    knl = in_blocks(body, dtype, shape)
    assert filled(knl) == [[0, 0, 1], [2, 10, 11], [12, 20, 21]]
    tagged = [lp.tag_inames(knl, tags) for tags in ("j:l.0", "i:g.0", "j:ilp")]
    for changed in lp.prioritize_loops(knl, "j, i"), *tagged:
        with pytest.raises(lp.LoopyError, match="`t`"):
            filled(changed)


@pytest.mark.parametrize("tags", ["j:l.0", "i:g.0", "j:ilp", "j:vec"])
@pytest.mark.parametrize(
    "read",
    [
        "y[i, j] = t {if=i + j > 0}",
        "y[i, j] = t if i + j > 0 else 0",
        "t = 0 {if=i + j == 0}\ny[i, j] = t",
    ],
)
def test_parallel_iterations_cannot_pass_a_value_on(read: str, tags: str) -> None:
    knl = in_blocks(f"{read}\nt = 10*i + j", np.float32)
    assert filled(knl) == [[0, 0, 1], [2, 10, 11], [12, 20, 21]]
    with pytest.raises(lp.LoopyError, match="`t`"):
        filled(lp.tag_inames(knl, tags))


def test_members_that_each_iteration_stores_first_carry_nothing() -> None:
    knl = in_blocks("t.a = i\nt.b = 10*t.a + j\ny[i, j] = t.b", PAIR)
    assert filled(lp.prioritize_loops(knl, "j, i")) == [[0, 1, 2], [10, 11, 12], [20, 21, 22]]


def test_a_store_in_a_loop_that_may_be_empty_carries_a_value() -> None:
    knl = in_blocks("t = 10*i + m\ny[i, j] = t {inames=i:j, if=i + j > 0}", np.float32)
    assert filled(knl) == [[0, 0, 1], [1, 10, 11], [11, 20, 21]]
    with pytest.raises(lp.LoopyError, match="`t` has a dependence"):
        filled(lp.prioritize_loops(knl, "j, i"))


@pytest.mark.parametrize(("first", "kept", "dtype"), [("t.a = 1", "t.b", PAIR), ("", "t", "f4")])
def test_a_value_is_saved_from_launch_to_launch(first: str, kept: str, dtype: Any) -> None:
    knl = lp.make_kernel(
        "{[i]: 0 <= i < 3}",
        f"for i\n{first}\ny[i] = {kept} {{if=i > 0}}\n{kept} = i + 5\n... gbarrier\nend",
        [lp.TemporaryVariable("t", dtype, shape=()), lp.GlobalArg("y", np.float32, (3,))],
        seq_dependencies=True,
    )
    y = np.zeros(3, np.float32)
    with pytest.raises(lp.LoopyError, match="save_and_reload_temporaries"):
        run(knl, y=y)
    assert list(run(lp.save_and_reload_temporaries(knl), y=y)["y"]) == [0, 5, 6]


@pytest.mark.filterwarnings("error")
def test_positions_are_checked_like_indices() -> None:
    data = [lp.GlobalArg("a", np.int32, shape=(2, 2))]
    knl = lp.make_kernel("{[i]: 0 <= i < 2}", "a[[i + 1]] = a[0, i] + 1", data)
    assert run(knl, a=np.zeros((2, 2), np.int32))["a"].tolist() == [[0, 1], [2, 0]]
    with pytest.raises(lp.LoopyError, match="`a` has a race"):
        lp.generate_code_v2(lp.tag_inames(knl, "i:l.0"))
    apart = lp.tag_inames(lp.make_kernel(TWO, "a[[i + 2]] = a[0, i] + 1", data), "i:l.0")
    assert run(apart, a=np.zeros((2, 2), np.int32))["a"].tolist() == [[0, 0], [1, 1]]


def test_inlining_and_fusing_keep_a_constant_from_its_namesake() -> None:
    constant, variable = "y[i] = M_PI", "<> M_PI = 3.0\nz[i] = M_PI"
    as_loop = lp.make_kernel("{[M_PI]: 0 <= M_PI < 2}", "z[M_PI] = 3")
    units = [
        lp.fuse_kernels([lp.make_kernel(TWO, constant), lp.make_kernel(TWO, variable)]),
        lp.fuse_kernels([lp.make_kernel(TWO, constant), as_loop]),
    ]
    for callee, caller, result in (constant, variable, "y"), (variable, constant, "z"):
        call = lp.make_kernel(
            ["{[i]: 0 <= i < 2}", "{[j]: 0 <= j < 2}"], f"{caller}\n[j]: {result}[j] = f()"
        )
        units.append(lp.merge([lp.make_function(TWO, callee, name="f"), call]))
    for unit in units:
        outputs = run(unit)
        assert (list(outputs["y"]), list(outputs["z"])) == ([np.pi] * 2, [3, 3])


def test_a_step_cannot_hide_a_constant() -> None:
    with pytest.raises(lp.LoopyError, match="`M_PI` is used as a constant"):
        lp.rename_iname(lp.make_kernel(TWO, "y[i] = M_PI"), "i", "M_PI")


def test_two_manglers_cannot_disagree_on_a_symbol() -> None:
    def using(result: str, text: str) -> Any:
        def mangler(kernel: Any, name: str) -> Any:
            return (np.dtype(np.int32), text) if name == "K" else None

        return lp.make_kernel(TWO, f"{result}[i] = K", symbol_manglers=[mangler])

    assert list(run(lp.fuse_kernels([using("y", "1"), using("z", "1")]))["z"]) == [1, 1]
    with pytest.raises(lp.LoopyError, match="another kernel's symbol mangler"):
        lp.fuse_kernels([using("y", "1"), using("z", "2")])


def test_one_units_callable_does_not_hide_anothers_built_in_function() -> None:
    own = lp.make_function("{:}", "r = 2*v", [lp.GlobalArg("r", shape=()), ...], name="exp")
    first = lp.merge([own, lp.make_kernel(TWO, "y[i] = exp(x[i])", name="first")])
    second = lp.make_kernel(TWO, "z[i] = exp(x[i])", name="second")
    for join in lp.merge, lp.fuse_kernels:
        with pytest.raises(lp.LoopyError, match="has its own `exp`"):
            join([first, second])


def test_a_complex_number_keeps_the_parts_that_it_is_made_of(device: str) -> None:
    loop = "do i = 1, 4\nz(i) = cmplx(-0.0, x(i))\nend do"
    source = f"subroutine s(z, x)\ncomplex z(4)\nreal x(4)\n{loop}\nend"
    written = lp.make_kernel("{[i]: 0 <= i < 4}", "z[i] = make_complex(-0.0, x[i])")
    x = np.array([np.inf, np.nan, -0.0, 2], np.float32)
    expected = np.stack([np.full(4, -0.0, np.float32), x], 1).ravel()
    for knl in lp.parse_fortran(source, free_form=True), lp.tag_inames(written, "i:vec"):
        parts = run(knl, device, x=x)["z"].view(np.float32)
        assert_array_equal(parts, expected)
        assert np.signbit(parts[[0, 2, 4, 5, 6]]).all()


def test_a_predicate_is_no_part_of_an_atomic_update() -> None:
    data = [
        lp.GlobalArg("c", np.int32, shape=(1,), for_atomic=True),
        lp.GlobalArg("x", np.int32, (2,)),
    ]
    knl = lp.make_kernel(TWO, "c[0] = c[0] + x[i] {id=add, atomic, if=c[0] < 1}", data)
    assert run(knl, c=np.zeros(1, np.int32), x=np.ones(2, np.int32))["c"] == 1
    with pytest.warns(lp.LoopyWarning, match=r"write_race\(add\)"):
        lp.generate_code_v2(lp.tag_inames(knl, "i:g.0"))


def test_the_index_minus_one_wins_its_ties_on_each_device(device: str) -> None:
    check_ties(device, "l.0")


@pytest.mark.parametrize("tag", [None, "vec", "g.0", "nested"])
def test_the_index_minus_one_wins_its_ties(tag: str | None) -> None:
    check_ties("cpu", tag)


def check_ties(device: str, tag: str | None) -> None:
    knl = lp.make_kernel("{[i]: 0 <= i < n}", "v, at = argmin(i, x[i], i - 1)")
    if tag == "g.0":
        knl = lp.split_iname(knl, "i", 4, outer_tag=tag, inner_tag="l.0")
    elif tag == "nested":
        knl = lp.split_reduction_outward(lp.split_iname(knl, "i", 4), "i_inner")
    elif tag:
        knl = lp.split_iname(knl, "i", 4, inner_tag=tag)
    for value in 1, np.inf, np.nan:
        assert run(knl, device, x=np.full(6, value))["at"] == -1
    assert run(knl, device, x=np.array([3, 2, 1, 1, 1, 1.0]))["at"] == 1
    empty = run(knl, device, x=np.zeros(0))
    assert (empty["v"], empty["at"]) == (np.inf, -1)


@pytest.mark.parametrize("first", [-1, 0, 5])
def test_an_empty_part_of_a_reduction_wins_no_tie(first: int) -> None:
    knl = lp.make_kernel("{[i]: 0 <= i < n}", "v, at = argmax(i, x[i], k[i])")
    knl = lp.add_dtypes(knl, {"x": np.uint8, "k": np.int32})
    nested = lp.split_reduction_outward(lp.split_iname(knl, "i", 4), "i_inner")
    x, k = np.zeros(2, np.uint8), np.array([first, first + 1], np.int32)
    for parted in nested, lp.split_reduction_across_groups(knl, "i", 4, num_parts=3):
        assert run(parted, x=x, k=k)["at"] == first


def test_each_statement_gets_its_own_copies_of_loops() -> None:
    body = "\n".join(
        f"y{n}[i, j] = {n + 1} {{dup={own}}}" for n, own in enumerate(["i", "j", "i:j", "i:j"])
    )
    knl = lp.make_kernel("{[i, j]: 0 <= j <= i < 3}", f"{body}\nz[j] = sum(i, i) {{dup=i}}")
    outputs = run(knl, **{f"y{n}": np.zeros((3, 3)) for n in range(4)})
    for n in range(4):
        assert_array_equal(outputs[f"y{n}"], (n + 1) * np.tri(3))
    assert list(outputs["z"]) == [3, 3, 2]
