"""Inspecting, copying, comparing and pickling kernels and their parts."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pymbolic import evaluate, var
from pytools.tag import Tag

import warpwright as lp
from warpwright.kernel.array import FixedStrideArrayDimTag, VectorArrayDimTag
from warpwright.kernel.data import GroupInameTag, LocalInameTag
from warpwright.match import Writes
from warpwright.target.c.compiler import CCompiler
from warpwright.tools import LoopyKeyBuilder


@dataclass(frozen=True)
class Colour(Tag):
    name: str


def sample() -> lp.TranslationUnit:
    unit = lp.make_kernel(
        "{[i, j]: 0<=i<n and 0<=j<4}",
        """
        twice(v) := 2*v
        for i
            <> t = twice(w[i]) - 0.5  {id=load, tags=cheap}
            if t > 0
                out[i] = t + sum(j, a[i, j])  {id=store, priority=3}
            end
        end
        """,
        [
            lp.GlobalArg("a", np.float32, shape="n, 4", order="F"),
            lp.GlobalArg("w", np.float32, "n"),
            ...,
        ],
        name="sample",
        assumptions="n >= 1",
    )
    return lp.split_iname(unit, "i", 8, outer_tag="g.0", inner_tag="l.0", slabs=(0, 1))


def run(unit: Any, **arguments: Any) -> Any:
    return unit.executor("cpu")(**arguments)[1][0]


def test_statements_show_their_fields() -> None:
    kernel = sample()["sample"]
    load, store = kernel.instructions
    assert isinstance(store, lp.Assignment) and kernel.id_to_insn["store"] == store
    assert (store.depends_on, store.priority) == ({"load"}, 3)
    assert store.within_inames == {"i_inner", "i_outer"} and store.reduction_inames() == {"j"}
    assert store.predicates == {var("t").gt(0)}
    assert store.assignee_var_names() == ("out",) and load.assignee == var("t")
    assert store.read_dependency_names() == {"a", "t", "i_inner", "i_outer"}
    assert load.tags == {lp.LegacyStringInstructionTag("cheap")}
    assert kernel.writer_map() == {"t": {"load"}, "out": {"store"}}
    assert kernel.reader_map()["w"] == {"load"}
    assert kernel.recursive_insn_dep_map() == {"load": set(), "store": {"load"}}


def test_variables_show_their_fields() -> None:
    kernel = sample()["sample"]
    a, out, t = kernel.arg_dict["a"], kernel.arg_dict["out"], kernel.temporary_variables["t"]
    assert a.shape == (var("n"), 4) and a.dtype == lp.NumpyType(np.float32)
    assert [tag.stride for tag in a.dim_tags] == [1, var("n")]
    assert (a.is_input, a.is_output, out.is_input, out.is_output) == (True, False, False, True)
    assert isinstance(kernel.arg_dict["n"], lp.ValueArg) and not hasattr(
        kernel.arg_dict["n"], "shape"
    )
    assert (t.shape, t.dtype, t.address_space) == ((), None, lp.auto)
    assert kernel.substitutions["twice"].expression == 2 * var("v")


def test_loops_show_their_tags_and_bounds() -> None:
    kernel = sample()["sample"]
    assert kernel.all_inames() == {"i_inner", "i_outer", "j"} and kernel.all_params() == {"n"}
    assert kernel.iname_tags("i_outer") == {GroupInameTag(0)}
    assert kernel.iname_tags_of_type("i_inner", LocalInameTag) == {LocalInameTag(0)}
    assert kernel.iname_slab_increments == {"i_outer": (0, 1)}
    assert kernel.get_constant_iname_length("j") == 4
    (groups,), lanes = kernel.get_grid_size_upper_bounds_as_exprs({})
    assert lanes == (8,) and [evaluate(groups, {"n": n}) for n in (8, 9)] == [1, 2]


def test_domains_are_islpy_sets() -> None:
    isl = pytest.importorskip("islpy")
    domain = isl.BasicSet("[n] -> {[i]: 0<=i<n and i mod 2 = 0}")
    unit = lp.make_kernel(
        [domain],
        "y[i] = i",
        [lp.GlobalArg("y", np.int32, "n"), ...],
        assumptions=isl.BasicSet("[n] -> {: n >= 3}"),
    )
    kernel = unit.default_entrypoint
    assert kernel.domains[0].is_equal(domain) and kernel.get_inames_domain("i").is_equal(domain)
    assert kernel.assumptions.is_equal(isl.BasicSet("[n] -> {: n >= 3}"))
    last = lp.symbolic.pw_aff_to_expr(kernel.get_iname_bounds("i").upper_bound_pw_aff)
    assert evaluate(last, {"n": 6}) == 4
    assert_array_equal(run(unit, y=np.zeros(5, np.int32)), [0, 0, 2, 0, 4])


def test_every_field_survives_being_read_and_handed_back() -> None:
    pytest.importorskip("islpy")
    kernel = sample()["sample"]
    for name in [
        "instructions",
        "args",
        "temporary_variables",
        "substitutions",
        "inames",
        "assumptions",
        "options",
    ]:
        assert kernel.copy(**{name: getattr(kernel, name)}) == kernel, name
    for insn in kernel.instructions:
        assert insn.with_transformed_expressions(lambda expression: expression) == insn
    for arg in (kernel.arg_dict["a"], kernel.arg_dict["out"]):
        assert arg.copy(shape=arg.shape, dim_tags=arg.dim_tags, dtype=arg.dtype) == arg


def test_a_copy_changes_what_runs_and_leaves_the_original() -> None:
    unit = lp.make_kernel("{[i]: 0<=i<4}", "y[i] = x[i]")
    kernel = unit.default_entrypoint
    (insn,) = kernel.instructions
    changed = unit.with_kernel(
        kernel.copy(instructions=[insn.copy(expression=insn.expression + 10)])
    )
    assert_array_equal(run(changed, x=np.arange(4)), [10, 11, 12, 13])
    assert_array_equal(run(unit, x=np.arange(4)), [0, 1, 2, 3])
    with pytest.raises(AttributeError, match="immutable"):
        insn.id = "other"
    with pytest.raises(TypeError, match="no field `colour`"):
        insn.copy(colour=1)
    with pytest.raises(lp.LoopyError, match="two statements have the id `insn`"):
        kernel.copy(instructions=[insn, insn])


def test_a_kernel_from_objects() -> None:
    k, acc = var("k"), var("acc")
    unit = lp.make_kernel(
        "{[i, k]: 0<=i<3 and 0<=k<=i}",
        [
            lp.SubstitutionRule("square", ("v",), var("v") ** 2),
            lp.Assignment(
                acc,
                lp.Reduction("sum", k, var("square")(var("x")[k])),
                id="add",
                within_inames={"i"},
                temp_var_type=lp.Optional(np.float64),
            ),
            lp.Assignment("y[i]", acc - 1, depends_on={"a*"}, predicates=["i > 0"]),
        ],
    )
    assert unit.default_entrypoint.temporary_variables["acc"].dtype.numpy_dtype == np.float64
    assert_array_equal(run(unit, x=np.array([1.0, 2, 3]), y=np.zeros(3)), [0, 4, 13])


def test_layouts() -> None:
    strided = lp.GlobalArg("a", np.float32, shape=(3, 4), strides=(8, "step"))
    assert strided.dim_tags == (FixedStrideArrayDimTag(8), FixedStrideArrayDimTag(var("step")))
    assert strided.supporting_names() == {"step"}
    vectors = lp.GlobalArg("a", np.float32, shape="n, 4", dim_tags="c,vec")
    assert vectors.dim_tags[1] == VectorArrayDimTag() and vectors.dim_tags[0].stride == 1
    with pytest.raises(ValueError, match="2 axes, but 1 entries"):
        lp.GlobalArg("a", shape=(3, 4), strides=(1,))


def test_an_initializer_gives_type_and_shape() -> None:
    values = np.asfortranarray(np.arange(6, dtype=np.int16).reshape(2, 3))
    table = lp.TemporaryVariable("table", initializer=values, read_only=True)
    assert (table.shape, table.dtype.numpy_dtype, table.nbytes) == ((2, 3), np.int16, 12)
    assert_array_equal(table.initializer, values)
    with pytest.raises(lp.LoopyError, match="dtype of `table` differs"):
        table.copy(dtype=np.float32)


@pytest.mark.parametrize(
    "dtype",
    [
        np.bool_,
        np.uint16,
        np.longlong,
        "f4",
        complex,
        np.dtype([("x", "f4"), ("n", "i8")], align=True),
        lp.types.vector_dtype(np.float32, 3),
        lp.types.vector_dtype(np.int8, 8),
    ],
)
def test_a_dtype_comes_back(dtype: Any) -> None:
    assert lp.ValueArg("v", dtype).dtype.numpy_dtype == np.dtype(dtype)
    unit = lp.add_dtypes(lp.make_kernel("{[i]: 0<=i<2}", "y[i] = x[i]"), {"x": dtype})
    assert unit.default_entrypoint.arg_dict["x"].dtype == lp.to_loopy_type(dtype)


def test_vector_dtypes_are_pyopencls() -> None:
    cltypes = pytest.importorskip("pyopencl.cltypes")
    for name, element, lanes in [("float3", "f4", 3), ("int2", "i4", 2), ("double16", "f8", 16)]:
        assert lp.types.vector_dtype(element, lanes) == getattr(cltypes, name)


@pytest.mark.parametrize("dtype", [np.longdouble, ">f4", "U3"])
def test_other_dtypes_are_refused(dtype: Any) -> None:
    with pytest.raises(TypeError, match="is not supported"):
        lp.ValueArg("v", dtype)


def test_users_tags_stay_the_same_objects() -> None:
    @dataclass(frozen=True)
    class Local(Tag):
        """It cannot be pickled."""

    tag = Local()
    kernel = lp.tag_inames(lp.tag_instructions(sample(), tag, "id:store"), [("j", tag)])["sample"]
    assert next(iter(kernel.id_to_insn["store"].tags)) is tag
    assert kernel.inames["j"].tags_of_type(Local) == {tag}
    assert kernel.arg_dict["a"].tagged(tag).without_tags(tag) == kernel.arg_dict["a"]


def test_equality_hash_and_pickle() -> None:
    unit = lp.tag_instructions(sample(), Colour("red"))
    again = pickle.loads(pickle.dumps(unit))
    assert again == unit and hash(again) == hash(unit) and isinstance(again, lp.TranslationUnit)
    keys = LoopyKeyBuilder()
    assert keys(again) == keys(unit)
    for other in (lp.tag_instructions(sample(), Colour("blue")), lp.tag_inames(unit, "j:unr")):
        assert other != unit and keys(other) != keys(unit)
    assert unit != unit["sample"] and unit != "sample"


def test_the_digest_is_the_same_in_every_process() -> None:
    code = """
import warpwright as lp
insn = lp.Assignment("y[i]", "i", tags={"a", "b", "c"}, predicates={"i > 0", "i < 5", "i != 3"})
unit = lp.make_kernel("{[i]: 0<=i<9}", [insn], target=lp.CTarget(), silenced_warnings={"p", "q"})
print(unit.digest())"""
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "123"
    }
    assert len(digests) == 1


def test_history_names_the_steps_and_is_not_compared() -> None:
    kernel = sample()["sample"]
    assert kernel.history[0].startswith("split_iname(")
    assert kernel.copy(name="sample") == kernel


def test_linearization_items_come_back() -> None:
    kernel = lp.linearize(sample())["sample"]
    assert kernel.state == lp.KernelState.LINEARIZED
    assert kernel.copy(linearization=kernel.linearization) == kernel
    assert lp.get_subkernels(kernel) == ("sample",)


def test_global_barriers_in_order() -> None:
    kernel = lp.make_kernel(
        "{:}",
        [
            "... gbarrier {id=second, dep=middle}",
            "... nop {id=middle, dep=first}",
            "... gbarrier {id=first}",
        ],
    ).default_entrypoint
    assert lp.get_global_barrier_order(kernel) == ("first", "second")
    assert lp.find_most_recent_global_barrier(kernel, "middle") == "first"
    assert lp.find_most_recent_global_barrier(kernel, "first") is None


def test_options() -> None:
    options = lp.set_options(sample(), "write_cl", build_options="-O1 -g")["sample"].options
    assert (options.write_code, options.cl_build_options) == (True, ["-O1", "-g"])
    assert options == lp.Options(write_code=True, build_options=["-O1", "-g"])
    with pytest.raises(ValueError, match="did you mean `return_dict`"):
        lp.Options(return_dicts=True)


def test_for_each_kernel() -> None:
    callee = lp.make_function("{:}", "y[0] = 1", name="callee")
    marked = lp.for_each_kernel(lambda kernel, tag: kernel.tagged(tag))
    unit = marked(lp.merge([sample(), callee]), Colour("red"))
    assert unit.entrypoints == {"sample"}
    assert unit["callee"].tags == unit["sample"].tags == {Colour("red")}


def test_printing() -> None:
    unit = sample()
    assert "twice(v) := 2*v" in str(unit) and "t &gt; 0" in unit._repr_html_()
    assert unit["sample"].stringify("name", use_separators=False) == "KERNEL: sample"


def test_python_source_rebuilds_the_unit() -> None:
    pytest.importorskip("islpy")
    scope: dict[str, Any] = {}
    exec(lp.t_unit_to_python(sample(), var_name="rebuilt"), scope)
    assert (
        lp.generate_code_v2(scope["rebuilt"]).device_code()
        == lp.generate_code_v2(sample()).device_code()
    )
    with pytest.raises(lp.LoopyError, match="cannot write out"):
        lp.t_unit_to_python(lp.tag_instructions(sample(), Colour("red")))


def test_memoize_on_disk(tmp_path: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("WARPWRIGHT_CACHE_DIR", str(tmp_path))
    calls = []

    @lp.memoize_on_disk
    def unrolled(unit: Any, loops: list[str]) -> Any:
        calls.append(loops)
        return lp.tag_inames(unit, dict.fromkeys(loops, "unr"))

    with lp.CacheMode(True):
        first = unrolled(sample(), ["j"])
        lp.clear_in_mem_caches()
        assert unrolled(sample(), ["j"]) == first and len(calls) == 1
    with lp.CacheMode(False):
        assert not lp.CACHING_ENABLED and unrolled(sample(), ["j"]) == first and len(calls) == 2


def test_globs_take_sets_of_characters() -> None:
    body = [
        "<> a = 1 {id=s1}",
        "<> b = 1 {id=s2}",
        "<> c = 1 {id=s3}",
        "y = 1 {id=last, dep=s[!2]}",
    ]
    kernel = lp.make_kernel("{:}", body).default_entrypoint
    assert kernel.id_to_insn["last"].depends_on == {"s1", "s3"}
    assert [insn.id for insn in lp.find_instructions(kernel, "id:**[23]")] == ["s2", "s3"]


def test_a_complex_literal_infers_double_precision() -> None:
    unit = lp.make_kernel("{[i]: 0<=i<n}}", "y[i] = x[i] + 1j")  # isl allows the second brace
    assert run(unit, x=np.ones(1, np.float32)).dtype == np.complex128


def test_variables_added_by_a_copy_are_completed() -> None:
    empty = lp.make_kernel("{[i]: 0<=i<3}", []).default_entrypoint
    kernel = empty.copy(args=[lp.GlobalArg(name, np.float64, lp.auto) for name in "xy"])
    kernel = kernel.copy(instructions=[lp.Assignment("y[i]", "2*x[i]", within_inames="i")])
    assert_array_equal(run(kernel, x=np.arange(3.0)), [0, 2, 4])
    with pytest.raises(lp.LoopyError, match="`x`"):
        run(kernel)


def test_python_code_keeps_types_compilers_and_reduced_loops() -> None:
    def rebuilt(unit: lp.TranslationUnit) -> Any:
        scope: dict[str, Any] = {}
        exec(lp.t_unit_to_python(unit), scope)
        return scope["t_unit"]

    target = lp.ExecutableCTarget(CCompiler(cflags=["-O1"], libraries=["m"]))
    knl = lp.make_kernel("{[i, j]: 0 <= j < i < 3}", "y[i] = 1 + sum(j, x[j])", target=target)
    halves = lp.set_options(lp.add_dtypes(knl, {"x": ml_dtypes.bfloat16}), compute_capability=90)
    before, after = halves.default_entrypoint, rebuilt(halves).default_entrypoint
    assert (after.args, after.options, after.target) == (before.args, before.options, target)
    knl = lp.make_kernel("{[i, j]: 0 <= i < 3 and 0 <= j < i}", "y[i] = 1 + sum(j, x[j])")
    realized = lp.realize_reduction(lp.add_dtypes(knl, {"x": np.float64}))
    assert_array_equal(rebuilt(realized)(x=np.ones(2))[1][0], [1, 2, 3])


def test_a_copy_answers_the_queries_of_its_statements() -> None:
    knl = lp.make_kernel("{[i]: 0 <= i < 4}", "y[i] = 1 {id=a}\nz[i] = 2 {id=b}").default_entrypoint
    first, second = knl.instructions
    edited = knl.copy(instructions=[first.copy(depends_on={Writes("z")}), second])
    assert edited.instructions[0].depends_on == {"b"}
