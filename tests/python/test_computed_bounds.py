"""Loop bounds and conditions that statements compute, under lanes and barriers."""

from __future__ import annotations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_call import output

import warpwright as lp

LENGTHS = np.array([1, 5, 7, 2, 8, 3, 6, 8], np.int32)


@pytest.mark.parametrize("first", ["... nop", "... lbarrier"])
def test_no_lane_bounds_the_loops_of_another(device: str, first: str) -> None:
    knl = lp.make_kernel(
        ["{[i]: 0<=i<8}", "{[j]: 0<=j<8}", "{[k]: j<=k<m}"],
        f"""
        for i
            <> m = lengths[i]
            for j
                {first} {{id=first}}
                y[i, j] = sum(k, 1) {{dep=first}}
            end
        end
        """,
    )
    y = output(lp.tag_inames(knl, "i:l.0"), device, lengths=LENGTHS)
    assert_array_equal(y, np.maximum(LENGTHS[:, None] - np.arange(8), 0))


@pytest.mark.parametrize("first", ["... nop", "... lbarrier"])
def test_an_outer_loop_is_not_cut_to_the_bound_of_one_lane(device: str, first: str) -> None:
    knl = lp.make_kernel(
        ["{[i]: 0<=i<8}", "{[j]: 0<=j<8}", "{[k]: j<=k<m}"],
        f"""
        for i
            <> m = lengths[i]
            for j
                {first} {{id=first}}
                for k
                    y[i, j] = y[i, j] + 1 {{dep=first}}
                end
            end
        end
        """,
    )
    y = output(lp.tag_inames(knl, "i:l.0"), device, lengths=LENGTHS, y=np.zeros((8, 8), np.int32))
    assert_array_equal(y, np.maximum(LENGTHS[:, None] - np.arange(8), 0))


def test_idle_lanes_know_a_bound_that_the_group_shares(device: str) -> None:
    knl = lp.make_kernel(
        ["{[i]: 3<=i<13}", "{[k]: 0<=k<m}"],
        """
        for i
            <> half = count[0]
            <> m = 2*half
            for k
                ... lbarrier {id=meet}
                y[i] = y[i] + 1 {dep=meet}
            end
        end
        """,
    )
    knl = lp.split_iname(knl, "i", 8, outer_tag="g.0", inner_tag="l.0")
    y = output(knl, device, count=np.array([2], np.int32), y=np.zeros(13, np.int32))
    assert_array_equal(y, [0] * 3 + [4] * 10)


def test_lanes_that_count_differently_cannot_meet_in_a_loop() -> None:
    knl = lp.make_kernel(
        ["{[i, j]: 0<=i<8 and 0<=j<i}", "{[k]: 0<=k<m}"],
        """
        for i
            <> m = sum(j, 1)
            for k
                ... lbarrier {id=meet}
                y[i] = k {dep=meet}
            end
        end
        """,
    )
    with pytest.raises(lp.LoopyError, match="may differ between lanes"):
        lp.generate_code_v2(lp.tag_inames(knl, "i:l.0"))


def test_a_lane_keeps_a_value_whose_condition_has_changed(device: str) -> None:
    knl = lp.make_kernel(
        "{[i, j]: 0<=i<8 and 0<=j<4}",
        """
        for i, j
            <> turn = j % 2 == 0
            <> kept = x[i]*(j + 1) {if=turn}
            turn = not turn
            y[j, i] = kept {if=turn}
        end
        """,
        seq_dependencies=True,
    )
    y = output(lp.tag_inames(knl, "i:l.0"), device, x=LENGTHS)
    assert_array_equal(y, np.outer([0, 1, 0, 3], LENGTHS))


@pytest.mark.parametrize("outer", [None, "g.0", "l.1"])
@pytest.mark.parametrize("barrier", range(3))
def test_lanes_branch_apart_after_a_barrier(device: str, outer: str | None, barrier: int) -> None:
    meet = ["... lbarrier" if place == barrier else "... nop" for place in range(3)]
    knl = lp.make_kernel(
        ["{[i]: 3<=i<n}", "{[j]: 0<=j<4}", "{[k]: 0<=k<m}"],
        f"""
        for i
            <> m = x[1]
            <> t = i
            {meet[0]}
            for j
                {meet[1]}
                for k
                    {meet[2]}
                    t = t + k {{if=x[i] > 3}}
                end
            end
            y[i] = t
        end
        """,
        seq_dependencies=True,
        assumptions="4 <= n <= 16",
    )
    knl = lp.split_iname(knl, "i", 4, outer_tag=outer, inner_tag="l.0", slabs=(1, 1))
    x = np.tile(np.array([1, 5, 7, 2], np.int32), 4)
    assert_array_equal(output(knl, device, x=x)[3:], (np.arange(16) + 40 * (x > 3))[3:])


@pytest.mark.parametrize("tag", [None, "g.0", "l.0"])
def test_bounds_past_the_index_type_do_not_wrap(device: str, tag: str | None) -> None:
    knl = lp.make_kernel(
        ["{[i]: 0<=i<4}", "{[k]: first<=k<end}"],
        """
        for i
            <> first = firsts[i]
            <> end = ends[i]
            y[i] = sum(k, x[k - first])
        end
        """,
        [lp.GlobalArg("x", np.int32, shape=8), ...],
    )
    firsts, ends = np.array([[0, 2**32, 2**31 - 2, 1], [3 - 2**32, 3, 2**31 + 2, 4]])
    y = output(lp.tag_inames(knl, {"i": tag}), device, firsts=firsts, ends=ends, x=LENGTHS)
    assert_array_equal(y, [0, 0, 15, 13])
