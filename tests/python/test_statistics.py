"""Counts of operations, accesses, barriers, footprints and registers."""

from __future__ import annotations

import pickle
from typing import Any

import numpy as np
import pytest
from cases import kernel
from test_interface_cases import mirror_rows, outer_product
from workloads import WORKLOADS

import warpwright as lp
from warpwright import statistics

f32 = np.float32
LINE = "{[i]: 0<=i<n}"
#: Sizes that end in a ragged tile after a whole one, where the interpreter is fast enough for that.
SIZES = {"axpy": 300, "vec4": 67, "transpose": 17, "stencil2d": 19, "stencil3d": 9}
SIZES |= {"histogram": 130, "triangular": 37, "two_stage_sum": 2100}
SIZES |= {"straight_line_100": 3, "straight_line_500": 2}


def typed(domains: Any, body: str, **options: Any) -> Any:
    return lp.add_dtypes(kernel(domains, body, **options), {"x": f32})


def tiled(body: str, lanes: int = 16, **options: Any) -> Any:
    return lp.split_iname(
        typed(LINE, body, **options), "i", lanes, outer_tag="g.0", inner_tag="l.0"
    )


def operations(knl: Any, sizes: dict[str, int], **options: Any) -> dict[str, int]:
    counts = lp.get_op_map(knl, **{"subgroup_size": 1, **options})
    return {f"{k.dtype.numpy_dtype} {k.name}": v.eval_with_dict(sizes) for k, v in counts.items()}


def sizes_of(knl: Any, arguments: dict[str, Any]) -> dict[str, int]:
    sizes: dict[str, int] = lp.explain(knl, "cpu", arguments).to_dict()["sizes"]
    return sizes


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload_counts_equal_the_interpreters(name: str) -> None:
    workload = WORKLOADS[name]
    knl = workload.build(lp)
    arguments = workload.inputs(np.random.default_rng(1), SIZES.get(name, workload.sizes[0]))
    sizes = sizes_of(knl, arguments)
    counted = lp.get_op_map(knl, subgroup_size=1).group_by("dtype", "name")
    accesses = lp.get_mem_access_map(knl, subgroup_size=1)
    counted += accesses.group_by("mtype", "dtype", "direction", "variable")
    tallied = statistics.tally(knl, arguments)

    unknown = {count.data_dependent_loop for count in counted.values() if not count.is_exact}
    assert unknown == ({"nz"} if name == "spmv" else set())
    assert tallied.keys() <= counted.keys()
    exact = {key: count.eval_with_dict(sizes) for key, count in counted.items() if count.is_exact}
    assert exact == {key: tallied.get(key, 0) for key in exact}


def test_operations_have_the_type_in_which_they_run() -> None:
    knl = typed(LINE, "y[i] = -x[i + 1]*(2*i) - sin(x[i])**2/3 + ((i << 1) & 7) + i % 5")
    expected = {"float32 add": 3, "float32 mul": 1, "float32 div": 1, "float32 pow": 1}
    expected |= {"float32 func:sin": 1, "int32 mul": 1, "int32 div": 1}
    expected |= {"int32 shift": 1, "int32 bw": 1}
    assert operations(knl, {"n": 1}, count_within_subscripts=False) == expected
    assert operations(knl, {"n": 1}) == {**expected, "int32 add": 1}


@pytest.mark.parametrize(
    ("domain", "points"),
    [
        ("{[i, j]: 0<=j<=i<n}", 55),
        ("{[i, j]: 0<=i,j<n and (i + j) mod 3 = 0}", 34),
        ("{[i, j]: 0<=i,j<n and (i < 2 or j < 2)}", 36),
    ],
)
def test_counts_are_not_of_bounding_boxes(domain: str, points: int) -> None:
    arrays = [lp.GlobalArg("x, y", shape="n, n")]
    knl = lp.split_iname(typed(domain, "y[i, j] = 2*x[i, j]", args=arrays), "i", 4)
    assert operations(knl, {"n": 10})["float32 mul"] == points


def test_subgroups_round_up_in_each_group() -> None:
    knl = tiled("y[i] = 2*x[i]", lanes=48)
    products = [
        operations(knl, {"n": 100}, subgroup_size=size)["float32 mul"] for size in (1, "guess", 64)
    ]
    assert products == [100, 3 * 2, 3]


def test_subgroups_of_a_group_whose_size_varies() -> None:
    knl = lp.tag_inames(typed(LINE, "y[i] = 2*x[i]"), "i:l.0")
    assert operations(knl, {"n": 65}, subgroup_size=32) == {"float32 mul": 3}


def test_each_subkernel_has_its_own_group_size() -> None:
    body = "y[i] = 2*x[i] {id=a}\n... gbarrier {id=b, dep=a}\nz[j] = 2 + y[j] {dep=b}"
    knl = lp.tag_inames(typed("{[i, j]: 0<=i<128 and 0<=j<32}", body), "i:l.0, j:l.0")
    assert operations(knl, {}, subgroup_size=32) == {"float32 mul": 4, "float32 add": 1}


def test_redundant_work_and_within() -> None:
    knl = tiled("y[i] = 2*x[i]\nz[0] = 1 + x[0] {tags=once}")
    assert operations(knl, {"n": 40}, within="tag:once") == {"float32 add": 1}
    everywhere = operations(knl, {"n": 40}, within="tag:once", count_redundant_work=True)
    assert everywhere == {"float32 add": 48}


def test_affine_conditions_count_exactly() -> None:
    body = "for i\n<> at = 2*i\ny[i] = 2*x[i] if i < 3 else x[i]/3 {if=at < n}\nend"
    counts = operations(typed(LINE, body), {"n": 10})
    assert (counts["float32 mul"], counts["float32 div"]) == (3, 2)


def test_a_condition_on_data_gives_a_marked_bound() -> None:
    with pytest.warns(lp.LoopyWarning, match="upper bounds.*`clip`"):
        counts = lp.get_op_map(typed(LINE, "y[i] = 2*x[i] {id=clip, if=x[i] > 0}"), subgroup_size=1)
    total = counts.sum()
    assert not total.is_exact and str(total).startswith("at most")
    assert total.eval_with_dict({"n": 7}) == 7


def test_bounds_from_data_are_named_and_never_evaluated() -> None:
    knl = WORKLOADS["spmv"].build(lp)
    products = lp.get_op_map(knl, subgroup_size=32).filter_by(dtype=np.float64, name="mul")
    assert "depends on data" in str(products)
    with pytest.raises(lp.LoopyError, match="the loop `nz`"):
        products.eval_and_sum({"nrows": 9, "nnz": 30, "first": 0, "stop": 3})
    with pytest.raises(lp.LoopyError, match="the loop `nz`"):
        lp.gather_access_footprints(knl)
    known = lp.gather_access_footprint_bytes(knl, ignore_uncountable=True)
    assert known["offsets", "read"].eval_with_dict({"nrows": 9}) == 40


def test_wrong_sizes_are_named() -> None:
    total = lp.get_op_map(tiled("y[i] = 2*x[i]", assumptions="n >= 4"), subgroup_size=1).sum()
    with pytest.raises(KeyError, match="size `n`"):
        total.eval_with_dict({"m": 4})
    with pytest.raises(ValueError, match="assumption"):
        total.eval_with_dict({"n": 3})
    with pytest.raises(TypeError, match="size `n`"):
        total.eval_with_dict({"n": 4.5})
    assert total.eval_with_dict({"n": np.int64(2**62), "gain": 0.5}) == 5 * 2**62


@pytest.mark.parametrize("size", [None, 0, "warp", 2.5])
def test_a_subgroup_size_is_needed(size: Any) -> None:
    with pytest.raises(ValueError, match="subgroup_size"):
        lp.get_mem_access_map(tiled("y[i] = x[i]"), subgroup_size=size)


def test_strides_decide_the_granularity() -> None:
    from pymbolic import var

    arrays = [lp.GlobalArg("x", shape=None), lp.GlobalArg("c", np.int32, shape="n")]
    knl = tiled(
        "y[i] = x[0] + x[m*i + 1] + x[c[i]] + x[n - i]",
        args=[*arrays, lp.ValueArg("m, n", np.int32)],
    )
    loads = lp.get_mem_access_map(knl, subgroup_size=32).filter_by(variable="x")
    found = [
        (k.lid_strides, k.count_granularity, v.eval_with_dict({"n": 40})) for k, v in loads.items()
    ]
    assert found == [
        ({}, "subgroup", 3),
        ({0: var("m")}, "workitem", 40),
        ({0: None}, "workitem", 40),
        ({0: -1}, "workitem", 40),
    ]
    by_stride = loads.group_by("gid_strides")
    assert lp.MemAccess(gid_strides={0: 4 * var("m") * 4}) in by_stride


def test_maps_filter_group_scale_and_pickle() -> None:
    counts = lp.get_mem_access_map(tiled("y[i] = x[i] + x[i + 1]"), subgroup_size=32)
    sizes = {"n": 10}
    assert counts.filter_by(direction=["load"], dtype=[f32]).eval_and_sum(sizes) == 20
    assert counts.filter_by(direction="loads").eval_and_sum(sizes) == 0
    assert counts.to_bytes().group_by("mtype")[lp.MemAccess("global")].eval_with_dict(sizes) == 120
    assert (sum([counts, counts]) * 3 * counts.sum()).eval_and_sum(sizes) == 180 * 30
    merged = counts.with_set_attributes(variable="any", direction=None)
    assert len(merged) == 1 and merged.eval_and_sum(sizes) == 30
    assert pickle.loads(pickle.dumps(counts)).count_map == counts.count_map


def test_counts_pass_to_and_from_islpy() -> None:
    isl = pytest.importorskip("islpy")
    box = "{[r, c, t]: 0<=r<rows and 1<=c<=cols and 0<=t<5}"
    knl = kernel(box, "got[r, c, t] = 1", assumptions="rows>=1 and cols>=1").default_entrypoint
    face = knl.get_inames_domain(["r", "c"]).project_out_except(["r", "c"], [isl.dim_type.set])
    points, sizes = statistics.count(knl, face), {"rows": 7, "cols": 3}
    assert (points + isl.PwQPolynomial("{ 1 }")).eval_with_dict(sizes) == 22
    assert points.pwqpolynomial.eval_with_dict(sizes) == 21
    rebuilt = statistics.GuardedPwQPolynomial(points.pwqpolynomial, points.valid_domain)
    with pytest.raises(ValueError, match="assumption"):
        rebuilt.eval_with_dict({"rows": 0, "cols": 3})


def test_footprints_count_each_element_once() -> None:
    isl = pytest.importorskip("islpy")
    knl = tiled("y[i] = x[3*i] + x[3*i + 1] + x[3*i + 3]")
    assert lp.gather_access_footprints(knl)["y", "write"] == isl.Set("[n] -> {[i]: 0<=i<n}")
    assert lp.gather_access_footprint_bytes(knl)["x", "read"].eval_with_dict({"n": 20}) == 4 * 41


@pytest.mark.parametrize("index", ["i + 20*{}", "1000*i + 3*{}", "12*i + 2*{}", "i + 7*{}"])
def test_footprints_of_many_accesses(index: str) -> None:
    indices = [index.format(number) for number in range(30)]
    knl = typed("{[i]: 0<=i<10}", "y[i] = " + " + ".join(f"x[{at}]" for at in indices))
    elements = {eval(at, {"i": i}) for at in indices for i in range(10)}
    size = lp.gather_access_footprint_bytes(knl)["x", "read"]
    assert size.eval_with_dict({}) == 4 * len(elements)


def test_synchronization() -> None:
    expected, sizes = {"kernel_launch": 2, "barrier_local": 22, "barrier_global": 1}, {"rows": 11}
    counts = lp.get_synchronization_map(mirror_rows())
    assert {key.kind: count.eval_with_dict(sizes) for key, count in counts.items()} == expected
    by_kind = lp.get_synchronization_poly(mirror_rows()).dict
    assert {kind: count.eval_with_dict(sizes) for kind, count in by_kind.items()} == expected
    assert lp.get_barrier_poly(mirror_rows()).eval_with_dict(sizes) == 23
    assert lp.get_barrier_poly(outer_product()).eval_with_dict({}) == 0


def test_a_fetch_outside_a_group_axis_has_its_barrier() -> None:
    knl = typed("{[g, l]: 0<=g<n and 0<=l<8}", "y[g, l] = x[7 - l]")
    knl = lp.tag_inames(knl, "g:g.0, l:l.0")
    knl = lp.add_prefetch(knl, "x", "l", fetch_outer_inames="", default_tag="l.0")
    knl = lp.set_temporary_address_space(knl, "x_fetch", "local")
    assert lp.get_barrier_poly(knl).eval_with_dict({"n": 3}) == 1


def test_barriers_that_differ_between_groups_give_the_most() -> None:
    body = "for g, k, l\n... lbarrier {id=wait}\ny[g, k, l] = x[l] {dep=wait}\nend"
    knl = lp.tag_inames(typed("{[g, k, l]: 0<=k<=g<n and 0<=l<4}", body), "g:g.0, l:l.0")
    with pytest.warns(lp.LoopyWarning, match="`k` differs between groups"):
        barriers = lp.get_barrier_poly(knl)
    assert not barriers.is_exact and barriers.eval_with_dict({"n": 5}) == 5


@pytest.mark.parametrize(
    ("bounds", "options", "rounds"),
    [
        ("g<=t<g+m", "", 20),
        ("l<=t<l+m", "", 23),
        ("1<=t<m and t mod 3 = 0", "", 6),
        ("0<=3t<m", "", 7),
        ("0<=t<m and (t<2 or t>5)", "", 20),
        ("0<=t<m and (t + l) mod 8 = 0", "", 20),
        ("0<=t<m", ", if=t<2", 2),
    ],
)
@pytest.mark.parametrize("split", [None, {"slabs": (1, 1)}])
def test_barriers_are_those_that_the_code_meets(
    bounds: str, options: str, rounds: int, split: dict[str, Any] | None
) -> None:
    body = f"""for g, t
        <>s[l] = x[l] + t {{id=fill{options}}}
        y[g, l] = s[3 - l] {{dep=fill{options}}}
    end"""
    knl = typed(f"{{[g, t, l]: 0<=g<n and 0<=l<4 and {bounds}}}", body)
    knl = lp.tag_inames(knl, "g:g.0, l:l.0")
    if split:
        knl = lp.split_iname(knl, "t", 1, **split)
    barriers = lp.get_barrier_poly(knl)
    assert barriers.is_exact and barriers.eval_with_dict({"n": 3, "m": 20}) == 2 * rounds


def test_the_host_launches_in_the_holes_of_a_domain() -> None:
    body = "for t\ny[i] = x[i] + t {id=step}\n... gbarrier {dep=step}\nend"
    knl = lp.tag_inames(typed("{[t, i]: 0<=i<n and 0<=t<m and (t<2 or t>5)}", body), "i:g.0")
    counts = lp.get_synchronization_poly(knl)
    assert counts["kernel_launch"].eval_with_dict({"n": 3, "m": 20}) == 20


def test_register_estimate() -> None:
    knl = typed(LINE, "y[i] = 2*x[i] + x[i]*x[i + 1]")
    assert lp.estimate_regs_per_thread(knl) == 4
    assert lp.estimate_regs_per_thread(lp.tag_inames(knl, "i:g.0")) == 3
    knl = typed("{[i, j]: 0<=i,j<n}", "y[i] = sum(j, x[i, j])")
    assert lp.estimate_regs_per_thread(knl) == 4


def test_a_clamped_index_has_a_footprint() -> None:
    arrays = lp.GlobalArg("x, w", np.float32, shape="n")
    body = "y[i] = x[min(min(2*i, n - 1), 10)] + w[max(i - 3, 0)]"
    knl = lp.make_kernel("{[i]: 0<=i<n}", body, [arrays, ...])
    footprints = lp.gather_access_footprint_bytes(knl)
    for n, of_x, of_w in [(2, 2, 1), (8, 5, 5), (100, 6, 97)]:
        found = [footprints[name, "read"].eval_with_dict({"n": n}) for name in "xw"]
        assert found == [4 * of_x, 4 * of_w]
