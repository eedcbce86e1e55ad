"""The steps on data, through their Python spellings and on real code."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp
from warpwright.transform.data import reduction_arg_to_subst_rule


def lanes(body: str, domain: str = "{[i]: 0 <= i < n}", **options: Any) -> lp.TranslationUnit:
    knl = lp.make_kernel(domain, body, **options)
    return lp.split_iname(knl, "i", 4, outer_tag="g.0", inner_tag="l.0")


def test_a_fetch_without_a_tag_takes_lanes_only_if_it_is_left_without() -> None:
    knl = lp.add_prefetch(lanes("y[i] = a[i] + a[i + 3]"), "a", "i_inner")
    assert not knl.default_entrypoint.iname_tags("a_dim_0")
    a = np.arange(13.0)
    for variant in (knl, lp.split_iname(knl, "a_dim_0", 4, inner_tag="l.0")):
        assert_array_equal(variant(a=a)[1][0], a[:-3] + a[3:])


def test_automatic_axes_can_be_named_at_once() -> None:
    knl = lp.add_prefetch(lanes("y[i] = a[i] + a[i + 3]"), "a", "i_inner", default_tag="l.auto")
    assert {"a_dim_0_outer", "a_dim_0_inner"} <= knl.default_entrypoint.all_inames()


def test_footprints_are_tuples_or_texts() -> None:
    knl = lp.make_kernel("{[i, j]: 0 <= i < n and 0 <= j < 3}", "y[i] = sum(j, a[i, j])")
    for footprint in (("i", "j"), "i, :", ["i, :"]):
        fetched = lp.add_prefetch(knl, "a", "j", footprint_subscripts=footprint)
        assert fetched.default_entrypoint.temporary_variables["a_fetch"].shape == (3,)


def test_a_global_tile_makes_a_sum_of_two_stages() -> None:
    knl = lp.split_iname(
        lp.make_kernel("{[i]: 0 <= i < n}", "y[0] = sum(i, a[i])"), "i", 8, inner_tag="l.0"
    )
    knl = reduction_arg_to_subst_rule(lp.split_reduction_outward(knl, "i_outer"), "i_outer")
    knl = lp.precompute(
        knl,
        "red_i_outer_arg",
        "i_outer",
        dtype=np.float64,
        default_tag="g.0",
        temporary_address_space=lp.AddressSpace.GLOBAL,
    )
    assert_allclose(knl(a=np.arange(37.0))[1][0], [666])


@pytest.mark.parametrize("space", ["private", "local"])
def test_saved_values_survive_the_launches_of_a_host_loop(space: str) -> None:
    index = "i % 4" if space == "local" else "0"
    body = f"""
        for i
            <> t[{index}] = a[i]
            for step
                ... gbarrier
                t[{index}] = 2*t[{index}]
            end
            y[i] = t[{index}]
        end
    """
    knl = lanes(body, "{[i, step]: 0 <= i < 10 and 0 <= step < 3}", seq_dependencies=True)
    knl = lp.save_and_reload_temporaries(lp.set_temporary_address_space(knl, "t", space))
    a = np.arange(10.0)
    assert_array_equal(knl(a=a)[1][0], 8 * a)


def test_one_axis_may_stand_for_a_list_of_them() -> None:
    knl = lp.make_kernel("{[i, j]: 0 <= i < 7 and 0 <= j < 5}", "y[i, j] = 2*a[i, j]")
    count = lp.find_padding_multiple(knl, "a", 0, 16)
    split = lp.split_arg_axis(knl, ("a", 0), count, split_kwargs={"inner_tag": "unr"})
    a = np.arange(45.0).reshape(3, 3, 5)
    assert_array_equal(split(a=a)[1][0], 2 * a.reshape(9, 5)[:7])


def test_rules_are_found_by_glob() -> None:
    knl = lp.make_kernel("{[i]: 0 <= i < n}", "up := i + 1\ndown := i - 1\ny[i] = up*down")
    assert lp.find_rules_matching(knl, "*") == ["down", "up"]
    assert lp.find_one_rule_matching(knl, "u*") == "up"
    with pytest.raises(ValueError, match="no rule matches `left`"):
        lp.find_one_rule_matching(knl, "left")
