"""Kernels that would give a wrong answer are refused, and their legal neighbours are not."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest

import warpwright as lp
from warpwright.diagnostic import LoopyIndexError, MissingDefinitionError, WriteRaceConditionWarning

pytestmark = pytest.mark.filterwarnings("ignore::warpwright.diagnostic.WriteRaceConditionWarning")

LINE = "{[i]: 0 <= i < 16}"
PLANE = "{[i, j]: 1 <= i, j < 15}"
PARALLEL = ["g.0", "l.0", "ilp", "vec"]


def make(domains: str | list[str], body: str, **keywords: Any) -> Any:
    """A kernel on the vectors `x`, `y`, `z` and `index`, and the matrix `a`."""
    data = [
        lp.GlobalArg("x, y, z", np.float64, shape=(32,)),
        lp.GlobalArg("index", np.int32, shape=(32,)),
        lp.GlobalArg("a", np.float64, shape=(16, 16)),
        ...,
    ]
    return lp.make_kernel(domains, body, data, **keywords)


def refusal(knl: Any, error: type[Exception] = lp.LoopyError) -> str:
    with pytest.raises(error) as caught:
        lp.generate_code_v2(knl)
    return str(caught.value)


@pytest.mark.parametrize("tag", PARALLEL)
@pytest.mark.parametrize(
    "body",
    [
        "y[0] = x[i]",
        "y[i // 2] = i",
        "y[0] = y[0] + 1 {inames=i}",
        "y[i + 1] = y[i]",
        "<> t = x[i]\ny[0] = 2*t {inames=i}",
        "y[0] = x[i] {if=i < 2}",
        "y[i] = y[i - 1] if i > 0 else 0",
    ],
)
def test_races_are_refused(body: str, tag: str) -> None:
    message = refusal(lp.tag_inames(make(LINE, body), {"i": tag}))
    assert f"`y` has a race between iterations of `i`, which is tagged `{tag}`" in message


@pytest.mark.parametrize("tag", PARALLEL)
@pytest.mark.parametrize(
    "body",
    [
        "y[i] = y[i] + y[i + 16]",
        "y[0] = 1 {inames=i}",
        "y[i // 2] = x[i // 2]",
        "y[0] = x[i] {if=i == 2}",
        "y[i] = y[i + 1] if i == 15 else 0",
        "y[index[i]] = x[i]",
    ],
)
def test_disjoint_equal_and_undecidable_stores_are_allowed(body: str, tag: str) -> None:
    lp.generate_code_v2(lp.tag_inames(make(LINE, body), {"i": tag}))


@pytest.mark.parametrize("tag", PARALLEL)
def test_equal_values_are_followed_through_temporaries(tag: str) -> None:
    knl = make(LINE, "for i\n<> t = x[3]\ny[0] = 2*t\nend")
    lp.generate_code_v2(lp.tag_inames(knl, {"i": tag}))


def test_a_size_that_the_loops_do_not_mention_is_not_checked() -> None:
    data = [lp.GlobalArg("y", np.float64, shape="size"), ...]
    lp.generate_code_v2(lp.make_kernel("{[i]: 0 <= i < n}", "y[i] = 0", data))


def test_a_race_names_iterations_and_the_step() -> None:
    knl = lp.split_iname(make(LINE, "y[i + 1] = y[i] {id=shift}"), "i", 4, inner_tag="l.0")
    message = refusal(lp.set_options(knl, return_dict=True))
    assert "`shift` at i_inner=0, i_outer=0 writes `y[1]`" in message
    assert "`shift` at i_inner=1, i_outer=0 reads it" in message
    assert "split_iname(" in message


def test_groups_race_across_sequential_iterations_and_lanes_do_not() -> None:
    knl = make(PLANE, "a[j, i] = a[j - 1, i - 1] + 1")
    assert "race" in refusal(lp.tag_inames(knl, "i:g.0"))
    a = np.zeros((16, 16))
    lp.tag_inames(lp.remove_unused_arguments(knl), "i:l.0")(a=a)
    assert np.array_equal(np.diag(a)[:15], np.arange(15))


def test_linearizing_only_warns_and_the_user_may_silence() -> None:
    with pytest.warns(WriteRaceConditionWarning):
        lp.linearize(lp.tag_inames(make(LINE, "y[0] = x[i]"), "i:g.0"))
    silenced = make(LINE, "y[0] = x[i] {id=last}", silenced_warnings="write_race(last)")
    lp.generate_code_v2(lp.tag_inames(silenced, "i:g.0"))


def nest(body: str, **keywords: Any) -> Any:
    return make(PLANE, f"for i\nfor j\n{body}\nend\nend", **keywords)


def tiled(knl: Any) -> Any:
    knl = lp.split_iname(lp.split_iname(knl, "i", 4), "j", 4)
    return lp.prioritize_loops(knl, "i_outer, j_outer, i_inner, j_inner")


@pytest.mark.parametrize(
    "body",
    [
        "a[i, j] = a[i - 1, j + 1]",
        "a[i, j] = a[i + 1, j - 1]",
        "y[i + j] = x[i]",
        "y[0] = 2*y[0] + a[i, j]",
        "index[0] = index[0]*a[i, j]",
        "<float64> t = 0 {id=a, if=i + j == 2}\n"
        "t = x[i] {id=b, dep=a, if=not j > 2}\na[i, j] = t {dep=b}",
        "<float64> t[0] = x[i] {id=a}\nt[1] = 0 {id=b, dep=a, if=i + j == 2}\n"
        "t[1] = 2*t[1] + t[0] {id=c, dep=b}\na[i, j] = t[1] {dep=c}",
        "<> t = a[i - 1, j + 1] {id=load, dep=*}\na[i, j] = t {dep=load}",
    ],
)
def test_interchange_against_a_dependence_is_refused(body: str) -> None:
    for changed in (lp.prioritize_loops(nest(body), "j, i"), tiled(nest(body))):
        message = refusal(changed)
        assert "dependence against the new order" in message
        assert "prioritize_loops(" in message
    lp.generate_code_v2(lp.split_iname(nest(body), "j", 4))


@pytest.mark.parametrize(
    "body",
    [
        "a[i, j] = a[i - 1, j] + a[i, j - 1]",
        "<> t = x[i]*x[j]\na[i, j] = t*t",
        "y[0] = y[0] + a[i, j]",
        "index[0] = index[0] + (a[i, j] > 0.5)",
        "if j < 3\n<> t = 1.0\nelif j < 5\nt = 2\nelse\nt = 3\nend\na[i, j] = t {dep=insn*}",
        "y[i + j] = x[i + j]",
        "y[index[j]] = x[i]",
    ],
)
def test_harmless_interchange_is_allowed(body: str) -> None:
    lp.generate_code_v2(lp.prioritize_loops(nest(body), "j, i"))
    lp.generate_code_v2(tiled(nest(body)))


def test_the_order_may_be_waived() -> None:
    knl = nest("a[i, j] = a[i - 1, j + 1]", silenced_warnings="loop_order(a)")
    lp.generate_code_v2(lp.prioritize_loops(knl, "j, i"))


RECURRENCE = "for i\ny[i] = z[i] {id=first, dep=*}\nz[i + 1] = y[i] + 1 {id=second, dep=first}\nend"


@pytest.mark.parametrize("tag", ["l.0", "ilp"])
def test_lock_step_may_not_break_a_recurrence(tag: str) -> None:
    assert "`z` has a dependence" in refusal(lp.tag_inames(make(LINE, RECURRENCE), {"i": tag}))


def test_parting_and_fusing_loops_keep_dependences() -> None:
    parted = lp.duplicate_inames(make(LINE, RECURRENCE), "i", within="id:second")
    assert "`z` has a dependence" in refusal(parted)
    apart = "for i\ny[i] = x[i]\nend\nfor j\nz[j] = y[j + %d]\nend"
    domains = [LINE, "{[j]: 0 <= j < 16}"]
    lp.generate_code_v2(lp.rename_iname(make(domains, apart % 0), "j", "i", existing_ok=True))
    fused = lp.rename_iname(make(domains, apart % 1), "j", "i", existing_ok=True)
    assert "`y` has a dependence" in refusal(fused)


def test_lanes_may_exchange_values_through_a_temporary() -> None:
    knl = make(LINE, "for i\n<> t[i] = x[i]\ny[i] = t[15 - i]\nend")
    x, y = np.arange(32.0), np.zeros(32)
    lp.tag_inames(lp.remove_unused_arguments(knl), "i:l.0")(x=x, y=y)
    assert np.array_equal(y[:16], x[15::-1])


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = x[i - 1]",
        "y[i + 17] = 0",
        "y[i] = a[i, i + 1]",
        "y[i] = x[i - 2] if i > 0 else 0",
        "y[i] = 0 if i == 15 else x[i - 1]",
        "y[i] = 1 {if=x[i - 1] > 0}",
        "y[i] = sum(k, x[i + k])",
    ],
)
def test_accesses_out_of_bounds_are_refused(body: str) -> None:
    knl = make([LINE, "{[k]: 0 <= k < 18}"], body)
    assert "out of bounds" in refusal(knl, LoopyIndexError)


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = x[i - 1] if i > 0 else 0",
        "y[i] = 0 if i == 0 else x[i - 1]",
        "y[i] = i > 0 and x[i - 1] > 0",
        "y[i] = i == 0 or x[i - 1] > 0",
        "if i > 0\ny[i] = x[i - 1]\nend",
        "y[i] = x[i - 1] if index[i] else 0",
    ],
)
def test_guarded_accesses_are_allowed(body: str) -> None:
    lp.generate_code_v2(make(LINE, body))


def test_sizes_out_of_bounds_can_be_assumed_away() -> None:
    knl = make("{[i]: 0 <= i < n}", "y[i] = 0 {id=clear}")
    assert "`clear` at i=32 uses `y[32]`, when n=33" in refusal(knl, LoopyIndexError)
    lp.generate_code_v2(lp.assume(knl, "n <= 32"))


def test_a_temporary_that_is_never_written_cannot_be_run() -> None:
    blank = lp.TemporaryVariable("t", np.float64, shape=(16,))
    knl = lp.make_kernel(LINE, "y[i] = t[i]", [blank, ...])
    lp.generate_code_v2(knl)
    with pytest.raises(MissingDefinitionError, match="`t` is read, but no statement writes it"):
        knl()


def test_a_lane_cannot_read_the_private_copy_of_another() -> None:
    knl = lp.tag_inames(make(LINE, "<> t[i] = x[i]\ny[i] = t[15 - i]"), "i:l.0")
    message = refusal(lp.set_temporary_address_space(knl, "t", "private"), MissingDefinitionError)
    assert "`t` is private" in message


def test_a_running_total_cannot_move_to_lanes() -> None:
    body = "for i\n<float64> total = 0 {if=i == 0}\ntotal = total + x[i]\ny[i] = total\nend"
    knl = lp.split_iname(make(LINE, body, seq_dependencies=True), "i", 4, inner_tag="l.0")
    assert "`total` is private" in refusal(knl, MissingDefinitionError)


@pytest.mark.parametrize(
    "body",
    [
        "<> t[0] = x[0]\n... gbarrier\nt[1] = x[1]\ny[0] = t[0] + t[1]",
        "for i\n<> t[i] = x[i]\ny[i] = t[0]\n... gbarrier\nend",
    ],
)
def test_no_part_of_a_private_array_outlives_a_launch(body: str) -> None:
    knl = make(LINE, body, seq_dependencies=True)
    assert "earlier sub-kernels" in refusal(knl, MissingDefinitionError)
    lp.generate_code_v2(lp.save_and_reload_temporaries(knl))


def test_an_added_barrier_lets_lanes_read_what_later_ones_store(device: str) -> None:
    knl = make(LINE, "for i\n y[i] = 2*x[i] {id=put}\n z[i] = y[15 - i] {id=get, dep=put}\nend")
    knl = lp.add_barrier(lp.tag_inames(knl, "i:l.0"), "id:put", "id:get")
    arrays = {name: np.arange(32.0) for name in "xyz"}
    knl.executor(device)(**arrays, index=np.zeros(32, np.int32), a=np.zeros((16, 16)))
    assert list(arrays["z"][:16]) == list(range(30, -1, -2))


def on_all_lanes(domain: str, body: str) -> Any:
    knl = lp.make_kernel(domain, body, seq_dependencies=True)
    return lp.add_inames_for_unused_hw_axes(lp.tag_inames(knl, "i:l.0"))


@pytest.mark.parametrize(
    ("limit", "body"),
    [
        ("i <= j", "<> t = 0\nfor j\n t = t + x[j]\n y[j, i] = t\nend"),
        ("i <= j", "for j\n <> t[j] = x[j]\n y[j, i] = t[j - 1] {if=j > 0}\nend"),
        ("4*j + i < 14", "<> t[j] = x[j]\ny[i] = t[3]"),
    ],
)
def test_a_ragged_lane_may_not_skip_a_store_that_it_needs(limit: str, body: str) -> None:
    with pytest.raises(lp.LoopyError, match=r"needs `t` from iterations of .*j.* would skip"):
        on_all_lanes(f"{{[j, i]: 0 <= j, i < 4 and {limit}}}", body)


@pytest.mark.parametrize(
    ("limit", "body", "values"),
    [
        ("i <= j", "for j\n <> t = 2*x[j]\n y[j, i] = t\nend", [2, 4, 6, 8]),
        ("j <= i", "<> t = 0\nfor j\n t = t + x[j]\n y[j, i] = t\nend", [1, 3, 6, 10]),
    ],
)
def test_a_ragged_lane_skips_stores_that_it_does_not_need(
    device: str, limit: str, body: str, values: list[int]
) -> None:
    knl = on_all_lanes(f"{{[j, i]: 0 <= j, i < 4 and {limit}}}", body)
    y, (j, i) = np.zeros((4, 4)), np.indices((4, 4))
    knl.executor(device)(x=np.arange(1.0, 5), y=y)
    assert (y == np.array(values)[j] * eval(limit, {"i": i, "j": j})).all()


@pytest.mark.parametrize("later", ["barrier", "vec", "ilp"])
def test_saved_values_survive_later_steps(device: str, later: str) -> None:
    knl = lp.make_kernel(
        "{[j, i]: 0 <= j < 3 and 0 <= i < 4}",
        """
        for j, i
            <> t[i] = a[j, i] {id=keep}
            <> s = 100*i {id=scale}
            y[j, i] = t[i - 1] + s {id=use, if=i > 0}
        end
        """,
        [lp.GlobalArg("a, y", np.float64, shape=(3, 4))],
    )
    knl = lp.add_barrier(knl, "id:keep or id:scale", "id:use", within_inames=frozenset("ij"))
    knl = lp.save_and_reload_temporaries(knl)
    if later == "barrier":
        knl = lp.add_barrier(knl, "id:t.reload", "id:keep", within_inames=frozenset("ij"))
        knl = lp.save_and_reload_temporaries(knl)
    else:
        knl = lp.split_iname(knl, "i", 3, inner_tag=later)
    a, y = np.arange(12.0).reshape(3, 4), np.zeros((3, 4))
    try:
        knl.executor(device)(a=a, y=y)
    except lp.LoopyError as error:
        assert later != "barrier" and "i_inner" in str(error)
    else:
        assert (y[:, 1:] == a[:, :-1] + [100, 200, 300]).all()


@pytest.mark.parametrize(
    "access, shape, fitting",
    [
        ("x[i + k - 1]", None, (4,)),
        ("x[4 - k]", None, (5,)),
        ("x[[i + k - 1]]", None, (4,)),
        ("x[[i + k - 1]]", (2, 2), (2, 2)),
        ("x[i + k - 1, 1]", (None, 2), (4, 2)),
        ("x[i + k - 1]", "m*m", (4,)),
    ],
)
def test_a_call_checks_what_no_affine_length_bounds(access: str, shape: Any, fitting: Any) -> None:
    array = lp.GlobalArg("x", np.float64, shape=shape)
    knl = lp.make_kernel("{[i]: 0 <= i < 4}", f"y[i] = {access}", [array, ...])
    x = np.ones(fitting)
    assert knl(x=x, k=np.int32(1))[1][0].tolist() == [1] * 4
    for k in (-1, 5):
        with pytest.raises(LoopyIndexError, match="out of bounds"):
            knl(x=x, k=np.int32(k))


def test_a_temporary_must_fit_the_storage_that_it_names() -> None:
    data = [
        lp.TemporaryVariable("small", np.int32, shape=(2,)),
        lp.TemporaryVariable("t", np.int32, shape=(16,), base_storage="small"),
    ]
    knl = lp.make_kernel("{[i, j]: 0 <= i, j < 16}", "t[i] = i\ny[j] = t[j]", [*data, ...])
    assert "takes 64 bytes, but its storage `small` has only 8" in refusal(knl)


def test_a_conflict_that_data_may_prevent_gives_a_warning() -> None:
    masked = nest("a[i, j] = a[i - 1, j + 1] {if=x[i] > 0}")
    with pytest.warns(lp.LoopyWarning, match="`a` has a dependence against the new order"):
        lp.generate_code_v2(lp.prioritize_loops(masked, "j, i"))
    with pytest.warns(WriteRaceConditionWarning, match="`y` has a race"):
        lp.generate_code_v2(lp.tag_inames(make(LINE, "y[i + 1] = y[i] {if=x[i] > 0}"), "i:l.0"))


def test_a_waiver_covers_only_its_own_statement() -> None:
    body = "y[i + 1] = y[i] {id=a}\ny[i + 1] = y[i] {id=b, dep=a}"
    knl = make(LINE, body, silenced_warnings=["write_race(a)"])
    assert "`b` at i=" in refusal(lp.tag_inames(knl, "i:l.0"))


def test_an_update_that_tests_its_total_does_not_commute() -> None:
    def fused(condition: str) -> Any:
        body = f"y[0] = y[0] + x[i] {{id=a}}\ny[0] = y[0] + z[j] {{dep=a, if={condition}}}"
        return lp.rename_iname(make(PLANE, body), "j", "i", existing_ok=True)

    lp.generate_code_v2(fused("z[j] < 4"))
    assert "against the fusion" in refusal(fused("y[0] < 4"))


def test_a_loop_bound_is_saved_across_a_global_barrier() -> None:
    knl = lp.make_kernel(
        ["{[i]: 0 <= i < 2}", "{[k]: 0 <= k < m}"],
        "for i\n<> m = c[i] {id=m}\n... gbarrier {id=b, dep=m}\ny[i] = sum(k, k) {dep=b}\nend",
        [lp.GlobalArg("c", np.int32, shape=(2,)), ...],
    )
    saved = lp.save_and_reload_temporaries(lp.preprocess_kernel(lp.tag_inames(knl, "i:g.0")))
    assert saved(c=np.array([3, 4], np.int32))[1][0].tolist() == [3, 6]
