"""Steps on loops, statements and units, where Python's objects meet the compiler."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
from pymbolic import var
from pytools.tag import Tag

import warpwright as lp
from warpwright import match
from warpwright.tags import GroupInameTag, LocalInameTag


@dataclass(frozen=True)
class Colour(Tag):
    name: str


def pair() -> Any:
    return lp.make_kernel(
        "{[i, j]: 0 <= i < n and 0 <= j < 3}",
        "y[i, j] = 2*x[i, j] {id=double, tags=early}\nz[i, j] = y[i, j] + 1 {id=raise}",
    )


def found(unit: Any, query: Any) -> list[str]:
    return [statement.id for statement in lp.find_instructions(unit, query)]


def assert_computes_pair(unit: Any) -> None:
    x = np.arange(21.0).reshape(7, 3)
    np.testing.assert_array_equal(unit(x=x, y=np.zeros_like(x))[1][1], 2 * x + 1)


def test_query_objects_mean_what_their_text_does() -> None:
    query = match.Iname("i") & ~(match.Tagged("ear*") | match.Writes("q"))
    assert match.parse_match(str(query)) == query
    assert found(pair(), query) == found(pair(), str(query)) == ["raise"]
    kernel = pair().default_entrypoint
    assert [query(kernel, statement) for statement in kernel.instructions] == [False, True]
    assert found(pair(), match.Or([])) == []


def test_queries_see_tag_objects_and_may_be_functions() -> None:
    unit = lp.tag_instructions(pair(), Colour("red"), lambda _, statement: statement.id == "raise")
    assert found(unit, match.ObjTagged(Colour("red")) & match.Reads("y")) == ["raise"]
    split = lp.split_iname(unit, "i", 4, within=match.ObjTagged(Colour("red")))
    assert found(split, "iname:i_inner") == ["raise"]
    assert_computes_pair(split)


def test_what_a_query_raises_comes_through() -> None:
    with pytest.raises(ZeroDivisionError):
        lp.find_instructions(pair(), lambda *_: 1 // 0)


def test_a_stack_query_sees_uses_of_rules() -> None:
    kernel = pair().default_entrypoint
    query = match.parse_stack_match("id:double > id:f$")
    stacks: list[Any] = [[], [("f", ())], [("f", ()), ("g", ())]]
    assert [query(kernel, kernel.instructions[0], uses) for uses in stacks] == [False, True, False]


def test_loop_tags_are_objects_and_go_by_class() -> None:
    unit = lp.tag_inames(pair(), {"i": [GroupInameTag(0), Colour("red")], "j": None})
    assert unit.default_entrypoint.iname_tags("i") == {GroupInameTag(0), Colour("red")}
    assert lp.untag_inames(unit, "i", Colour).default_entrypoint.iname_tags("i") == {
        GroupInameTag(0)
    }
    assert lp.find_unused_axis_tag(unit, "g") == GroupInameTag(1)
    assert lp.find_unused_axis_tag(unit, LocalInameTag) == LocalInameTag(0)


def test_a_kernel_comes_back_as_a_kernel() -> None:
    assert isinstance(lp.chunk_iname(pair().default_entrypoint, "i", 2), lp.LoopKernel)


def test_maps_take_islpy_and_pymbolic() -> None:
    isl = pytest.importorskip("islpy")
    tiling = isl.BasicMap("{[i] -> [t, r]: i = 4*t + r and 0 <= r < 4}")
    assert_computes_pair(lp.map_domain(pair(), tiling))
    assert_computes_pair(lp.affine_map_inames(pair(), "i", "k", [(var("k"), var("i") + var("j"))]))
    assert_computes_pair(lp.assume(pair(), isl.BasicSet("[n] -> {: n > 2}")))


def test_a_joined_triangle_has_bounds() -> None:
    unit = lp.join_inames(lp.make_kernel("{[i, j]: 0 <= j <= i < 5}", "y[i, j] = 1"), "i, j")
    np.testing.assert_array_equal(unit(y=np.zeros((5, 5)))[1][0], np.tri(5))


def test_statements_go_by_id_or_by_query() -> None:
    for selector in ({"raise"}, "writes:z", match.Id("r*")):
        assert found(lp.remove_instructions(pair(), selector), None) == ["double"]


def test_a_function_replaces_the_selected_statements() -> None:
    unit = lp.map_instructions(pair(), "id:raise", lambda statement: statement.copy(priority=3))
    assert [statement.priority for statement in unit.default_entrypoint.instructions] == [0, 3]


def test_an_einsum_takes_the_keywords_of_make_kernel() -> None:
    unit = lp.make_einsum("ij,j->i", ("a", "v"), name="product")
    a, v = np.arange(6.0).reshape(2, 3), np.arange(3.0)
    assert unit.entrypoints == {"product"}
    np.testing.assert_array_equal(unit(a=a, v=v)[1][0], a @ v)


def test_the_automatic_order_takes_any_strides() -> None:
    unit = lp.make_einsum("ij->i", ("a",), default_order=lp.auto)
    a = np.arange(24.0).reshape(4, 6).T[::2]
    np.testing.assert_array_equal(unit(a=a)[1][0], a.sum(axis=1))


def test_a_copy_kernel_changes_the_layout() -> None:
    source = np.arange(6.0).reshape(2, 3)
    (copied,) = lp.make_copy_kernel("f,f")(input=source)[1]
    assert copied.flags.f_contiguous and (copied == source).all()
