"""Faults that loopy's users reported, as small kernels with the right values.

Each docstring gives the report, and any assumption made. "Variant" marks a case that probes next to
it.
"""

import contextlib
import io

import numpy as np
from cases import data, kernel, right_or_refused, run, run_c
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp

# Arithmetic and types


def test_floor_division_into_float(queue):
    """inducer/loopy#807. // and % follow Python, for either sign, when the target is a float."""
    knl = kernel(
        "{[p]: 0<=p<4}",
        "got[p] = 0.5*(u[p] // v[p]) + (u[p] + 1) % v[p]",
        [lp.GlobalArg("got", np.float64, shape=(4,))],
    )
    u, v = np.array([7, -7, 7, -7], np.int32), np.array([3, 3, -3, -3], np.int32)
    assert_array_equal(run(queue, knl, u=u, v=v)["got"], 0.5 * (u // v) + (u + 1) % v)


def test_float_literal_into_int(queue):
    """Variant of inducer/loopy#807 (the target's type leaks into the right-hand side).
    Assumed: evaluate first, convert on the store, as C and numpy do."""
    knl = kernel("{[p]: 0<=p<3}", "got[p] = 2.5*w[p]", [lp.GlobalArg("got", np.int32, shape=(3,))])
    assert_array_equal(run(queue, knl, w=np.array([2.0, 4.0, 10.0]))["got"], [5, 10, 25])


def test_literal_keeps_double_precision(queue):
    """inducer/loopy#190. Assumed: a bare literal that meets no float operand is a double."""
    knl = kernel("{[p]: 0<=p<5}", "<> step = 0.1\ngot[p] = step*w[p]")
    w = data(5)
    assert_allclose(run(queue, knl, w=w)["got"], 0.1 * w, rtol=1e-14)


def test_exact_literals_divide_in_double(queue):
    """Variant of inducer/loopy#190. Literals that fit a float still divide in double for a double
    result.
    """
    knl = kernel(
        "{[p]: 0<=p<5}",
        "got[p] = w[p]*(1.0/3.0) + p/7.0",
        [lp.GlobalArg("got", np.float64, shape=(5,))],
    )
    w = data(5)
    assert_allclose(run(queue, knl, w=w)["got"], w / 3 + np.arange(5) / 7, rtol=1e-14)


def test_sqrt_of_integer_in_c():
    """inducer/loopy#1051. Math functions take integers on every target (to single precision at
    least).
    """
    knl = kernel("{[p]: 0<=p<5}", "got[p] = sqrt(count[p])", target=lp.ExecutableCTarget())
    count = data(5, dtype=np.int32)
    assert_allclose(run_c(knl, count=count)["got"], np.sqrt(count), rtol=1e-6)


# Domains and loop bounds


def test_empty_sum_still_stores(queue):
    """inducer/loopy#127. Assumed: a sum of no terms stores zero. loopy's maintainer holds the
    skipped store correct in principle, since the joint domain is empty."""
    knl = kernel("{[r, t]: 0<=r<3 and 0<=t<terms}", "got[r] = sum(t, r + t)")
    assert_array_equal(run(queue, knl, terms=0, got=np.full(3, -1, np.int32))["got"], 0)


def test_empty_sibling_loop(queue):
    """inducer/loopy#141. Assumed: an empty loop does not cancel its sibling. The maintainer
    holds the cancelling correct, so this is a choice of semantics."""
    knl = kernel(
        "{[p, q]: 0<=p<3 and 0<=q<extra}",
        "left[p] = 5\nright[q] = 6",
        [lp.GlobalArg("left,right", np.int32, shape=(3,))],
        assumptions="extra<=3",
    )
    out = run(queue, knl, extra=0, left=np.zeros(3, np.int32), right=np.zeros(3, np.int32))
    assert_array_equal(out["left"], 5)


def test_ilp_over_ragged_rows(queue):
    """inducer/loopy#77. ILP over rows of unequal length; assumed: a refusal is acceptable."""

    def attempt():
        knl = kernel(
            ["{[r]: 0<=r<4}", "{[t]: 0<=t<width}"],
            "for r\n<> width = widths[r]\ngot[r] = sum(t, t + 1)\nend",
        )
        knl = lp.split_iname(knl, "r", 2, inner_tag="ilp")
        got = run(queue, knl, widths=np.array([1, 4, 2, 3], np.int32))["got"]
        assert_array_equal(got, [1, 10, 3, 6])

    right_or_refused(attempt, ["width", "r_inner"])


def test_bound_from_own_domain(queue):
    """inducer/loopy#72. A bound computed inside a loop of the same domain: run it or say
    why not.
    """

    def attempt():
        knl = kernel(
            "{[r, t]: 0<=r<3 and 0<=t<width}", "<> width = widths[r]\ngot[r] = sum(t, t + 1)"
        )
        assert_array_equal(run(queue, knl, widths=np.array([1, 4, 2], np.int32))["got"], [1, 10, 3])

    right_or_refused(attempt, ["width"])


def test_kernel_without_statements():
    """inducer/loopy#661. A kernel with no loops and no statements compiles."""
    lp.generate_code_v2(kernel("{[]: }", [])).device_code()


# Reductions


def test_sum_across_groups(queue):
    """inducer/loopy#475. Assumed: a sum split over work-groups just works (a wish: loopy
    refuses).
    """
    knl = lp.split_iname(
        kernel("{[t]: 0<=t<96}", "got[0] = sum(t, w[t])"), "t", 16, outer_tag="g.0", inner_tag="l.0"
    )
    w = data(96)
    assert_array_equal(run(queue, knl, w=w)["got"], [w.sum()])


def test_peeled_sum_in_either_nesting(queue):
    """Unreported. A split, peeled and unrolled sum counts each term once, whichever loop is
    outside.
    """
    for order in ("t_outer,t_inner", "t_inner,t_outer"):
        knl = kernel("{[t]: 0<=t<n}", "got[0] = sum(t, w[t])", assumptions="n>=1")
        knl = lp.prioritize_loops(lp.split_iname(knl, "t", 3, inner_tag="unr", slabs=(0, 1)), order)
        for w in (data(5), data(7), data(9)):
            assert_array_equal(run(queue, knl, w=w)["got"], [w.sum()])


# Barriers, prefetch, vectors, scheduling


def test_prefetch_after_global_barrier(queue):
    """inducer/loopy#543. A prefetch for a statement behind a global barrier stays behind it."""
    knl = kernel(
        ["{[p]: 0<=p<5}", "{[r, t]: 0<=r<3 and 0<=t<5}"],
        "first[p] = p\n... gbarrier\ngot[r] = sum(t, r*w[t])",
        seq_dependencies=True,
    )
    w = data(5)
    got = run(queue, lp.add_prefetch(knl, "w", ["t"], default_tag=None), w=w)["got"]
    assert_array_equal(got, np.arange(3) * w.sum())


def test_ragged_tiles_matmul(queue):
    """inducer/loopy#724. Tiles that divide no extent, prefetched to local memory."""
    knl = kernel(
        "{[r, c, t]: 0<=r<13 and 0<=c<17 and 0<=t<10}", "got[r, c] = sum(t, u[r, t]*v[t, c])"
    )
    knl = lp.split_iname(knl, "r", 3, outer_tag="g.0", inner_tag="l.0")
    knl = lp.split_iname(knl, "c", 7, outer_tag="g.1", inner_tag="l.1")
    knl = lp.split_iname(knl, "t", 4)
    for name, sweep in [("u", ["r_inner", "t_inner"]), ("v", ["t_inner", "c_inner"])]:
        knl = lp.add_prefetch(
            knl,
            name,
            sweep,
            dim_arg_names=[name + "0", name + "1"],
            fetch_outer_inames="r_outer,c_outer,t_outer",
            default_tag=None,
            temporary_address_space=lp.AddressSpace.LOCAL,
        )
        knl = lp.split_iname(knl, name + "0", 3, inner_tag="l.0")
        knl = lp.split_iname(knl, name + "1", 7, inner_tag="l.1")
    u, v = data(13, 10), data(10, 17)
    assert_array_equal(run(queue, knl, u=u, v=v)["got"], u @ v)


def test_precompute_uses_given_names(queue):
    """inducer/loopy#567. Two swept loops get the two names the caller supplied."""
    knl = kernel(
        "{[s, r, c]: 0<=s<2 and 0<=r<3 and 0<=c<4}",
        "cell(k, m, n) := w[k, m, n] + 1\ngot[s, r, c] = 2*cell(s, r, c)",
    )
    knl = lp.precompute(
        knl,
        "cell",
        ["r", "c"],
        precompute_inames=["row", "col"],
        precompute_outer_inames=frozenset({"s"}),
        default_tag=None,
    )
    names = knl.default_entrypoint.all_inames()
    assert {"row", "col"} <= names, f"loops are {sorted(names)}"
    w = data(2, 3, 4)
    assert_array_equal(run(queue, knl, w=w)["got"], 2 * (w + 1))


def test_prefetch_for_call_argument(queue):
    """inducer/loopy#439. Prefetching an array that goes to a callee: do it or say why not."""

    def attempt():
        twice = lp.make_function(
            "{[e]: 0<=e<4}", "dst[e] = 2*src[e]", name="twice", lang_version=(2018, 2)
        )
        knl = kernel(
            "{[r, c, d]: 0<=r<3 and 0<=c,d<4}",
            "[d]: got[r, d] = twice([c]: w[r, c])",
            [lp.GlobalArg("w,got", np.float64, shape=(3, 4))],
        )
        knl = lp.add_prefetch(lp.merge([knl, twice]), "w", ["c"], default_tag=None)
        w = data(3, 4)
        assert_array_equal(run(queue, knl, w=w)["got"], 2 * w)

    right_or_refused(attempt, ["w", "twice"])


def test_vector_lane_predicate(queue):
    """inducer/loopy#615. A condition on the vector lane masks the statement, or it is
    scalarised.
    """
    knl = kernel(
        "{[v]: 0<=v<4}",
        "for v\n<> lane[v] = 3\nif v >= 2\nlane[v] = 8\nend\ngot[v] = lane[v]\nend",
        seq_dependencies=True,
    )
    knl = lp.tag_inames(lp.tag_array_axes(knl, "lane", "vec"), "v:vec")
    assert_array_equal(run(queue, knl)["got"], [3, 3, 8, 8])


def test_split_one_statement_only(queue):
    """inducer/loopy#163. A split limited to one statement leaves the other intact."""
    knl = kernel("{[p]: 0<=p<7}", "left[p] = p {id=one}\nright[p] = -p {id=two}")
    out = run(queue, lp.split_iname(knl, "p", 3, within="id:one"))
    assert_array_equal([out["left"], -out["right"]], [np.arange(7)] * 2)


def test_priority_over_sibling_loops():
    """inducer/loopy#890. Ordering one loop outside two siblings is routine: no warning."""
    import warnings

    knl = kernel(
        ["{[r]: 0<=r<3}", "{[p]: 0<=p<2}", "{[q]: 0<=q<4}"],
        "left[r, p] = r {id=one}\nright[r, q] = r {dep=one}",
    )
    knl = lp.prioritize_loops(lp.prioritize_loops(knl, "r,p"), "r,q")
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        lp.generate_code_v2(knl)
    assert not [str(w.message) for w in seen if "schedul" in str(w.message)]


def test_impossible_nesting_is_explained(queue):
    """Variant of inducer/loopy#752 and inducer/loopy#81. Assumed: an unschedulable kernel runs
    anyway, or raises a LoopyError that names a loop, and never prompts on standard input.
    """

    def attempt():
        knl = kernel(
            "{[row, col]: 0<=row,col<3}",
            "both[row, col] = 1 {id=fill}\nacross[row] = 2 {dep=fill}\ndown[col] = 3 {dep=fill}",
        )
        with contextlib.redirect_stdout(io.StringIO()):
            out = run(queue, knl)
        assert_array_equal(out["across"] + out["down"], 5)

    right_or_refused(attempt, ["row", "col"])


def test_illegal_interchange_is_caught(queue):
    """Variant of inducer/loopy#264. Assumed: swapping the written nest against a dependence is
    refused or harmless. loopy does not promise this: its loops are unordered."""

    def attempt():
        knl = kernel(
            "{[r, c]: 1<=r<4 and 0<=c<3}",
            "for r\nfor c\ngrid[r, c] = grid[r - 1, c + 1] + 1\nend\nend",
            [lp.GlobalArg("grid", np.int32, shape=(4, 4))],
        )
        want = np.zeros((4, 4), np.int32)
        for r in range(1, 4):
            want[r, :3] = want[r - 1, 1:] + 1
        got = run(queue, lp.prioritize_loops(knl, "c,r"), grid=np.zeros_like(want))["grid"]
        assert_array_equal(got, want)

    right_or_refused(attempt, ["grid"])


# Arguments and run time


def test_reversed_view_in_c():
    """inducer/loopy#504. A declared stride of -1 reads a reversed numpy view."""
    knl = kernel(
        "{[p]: 0<=p<5}",
        "got[p] = w[p]",
        [lp.GlobalArg("w", np.float64, shape=(5,), strides=(-1,))],
        target=lp.ExecutableCTarget(),
    )
    w = np.arange(5.0)[::-1]
    assert_array_equal(run_c(knl, w=w)["got"], w)


def test_device_slice_as_input(queue):
    """inducer/loopy#432. Assumed, as the maintainer proposes: a device slice works by default."""
    import pyopencl.array as cla

    w = data(9)
    knl = kernel("{[p]: 0<=p<n}", "got[p] = -w[p]")
    assert_array_equal(run(queue, knl, w=cla.to_device(queue, w)[4:])["got"], -w[4:])


def test_group_axis_runs_on_cpu():
    """inducer/loopy#85. Assumed: a g.0 loop runs on the C target (a wish: threads, as
    with OpenMP).
    """
    knl = kernel("{[p]: 0<=p<32}", "got[p] = p", target=lp.ExecutableCTarget())
    assert_array_equal(run_c(lp.split_iname(knl, "p", 8, outer_tag="g.0"))["got"], np.arange(32))


def test_triangle_operation_count():
    """illinois-ceesd/mirgecom#23 (counts overshoot without Barvinok). They should be exact."""
    knl = kernel("{[r, c]: 0<=c<=r<n}", "got[r, c] = u[r]*u[c]")
    ops = lp.get_op_map(
        lp.add_dtypes(knl, {"u": np.float64}), subgroup_size=1, count_within_subscripts=False
    )
    count = ops.filter_by(name=["mul"]).eval_and_sum({"n": 10})
    assert count == 55, f"counted {count} products, not 55"
