"""loopy's interfaces, with spellings that its older versions had."""

# Each closure is called before its loop goes on.
# ruff: noqa: B023

import contextlib
import ctypes
import importlib
import importlib.util
import io
import os
import re
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from cases import data, kernel, run, run_c
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp


def sub(path):
    return importlib.import_module(f"warpwright.{path}")


def linearized(unit):
    """The only kernel of `unit`, with its order of execution decided."""
    unit = lp.preprocess_kernel(unit)
    return lp.get_one_linearized_kernel(unit.default_entrypoint, unit.callables_table)


def loop_order(unit):
    enter = sub("schedule").EnterLoop
    return [item.iname for item in linearized(unit).linearization if isinstance(item, enter)]


def printed_by(action):
    with contextlib.redirect_stdout(io.StringIO()) as stream:
        action()
    return stream.getvalue()


def shifter(**kw):
    return kernel("{[p]: 0<=p<n}", "got[p] = w[p] + 4242", name="shifter", **kw)


def shifter_executors(queue, **options):
    """One shifter on OpenCL and one in C, each as (source suffix, function of w)."""
    options = {"return_dict": False, **options}
    on_cl = lp.set_options(shifter(), **options).executor(queue.context)
    on_c = lp.set_options(shifter(target=lp.ExecutableCTarget()), **options).executor()
    return [(".cl", lambda w: on_cl(queue, w=w)[1][0]), (".c", lambda w: on_c(w=w)[1][0])]


def tiled_square(target=None, fetch=True):
    """Groups of 16 lanes, two elements for each lane; the lanes fetch the input together."""
    knl = kernel(
        "{[p]: 0<=p<n}",
        "got[p] = w[p]*w[p] - 1",
        [lp.GlobalArg("got,w", np.float32, shape=lp.auto)],
        name="square",
        target=target,
    )
    knl = lp.split_iname(knl, "p", 16, inner_tag="l.0")
    knl = lp.split_iname(knl, "p_outer", 2, outer_tag="g.0", inner_tag="ilp")
    if fetch:
        knl = lp.add_prefetch(knl, "w", ["p_inner", "p_outer_inner"], default_tag="l.auto")
    return knl


def mirror_rows():
    """Reverses each row through local memory; after a global barrier, reads across rows.
    Two launches, and two local barriers for each row: before the read and the next write."""
    knl = kernel(
        ["{[row, lane]: 0<=row<rows and 0<=lane<8}", "{[col]: 0<=col<8}"],
        """
        for row, lane
            <> tile[lane] = w[row, lane]  {id=fill}
            flipped[row, lane] = tile[7 - lane]  {id=flip}
        end
        ... gbarrier  {id=wait, dep=flip}
        got[col] = flipped[0, col] + flipped[rows - 1, 7 - col]  {id=ends, dep=wait}
        """,
        [lp.GlobalArg("w,flipped", np.float32, shape="rows, 8")],
        name="mirror",
        assumptions="rows>=1",
    )
    return lp.tag_inames(knl, {"lane": "l.0", "col": "l.0"})


def outer_product():
    knl = kernel("{[r, c]: 0<=r<3 and 0<=c<5}", "got[r, c] = u[r]*v[c]")
    return lp.add_and_infer_dtypes(knl, {"u": np.float64, "v": np.float64})


# Transformations


def test_vector_axis(queue):
    """An array axis cut into short vectors gives the same values with vec as with unr."""

    def build(tag, offset=3):
        knl = kernel("{[p]: 0<=p<n}", f"<> square = w[p]*w[p]\ngot[p] = square + {offset}")
        knl = lp.add_and_infer_dtypes(knl, {"w": np.float32})
        knl = lp.set_array_dim_names(knl, "got,w", "cell")
        assert knl.default_entrypoint.arg_dict["w"].dim_names == ("cell",)
        knl = lp.split_array_dim(knl, [("got", 0), ("w", 0)], 2, split_kwargs={"slabs": (0, 1)})
        return lp.tag_inames(lp.tag_data_axes(knl, "got,w", "c,vec"), {"p_inner": tag})

    code, _ = lp.generate_code(build("vec"))
    assert "float2" in code
    lp.auto_test_vs_ref(build("unr"), queue.context, build("vec"), parameters={"n": 13})
    with np.testing.assert_raises(sub("diagnostic").AutomaticTestFailure):
        lp.auto_test_vs_ref(build("unr"), queue.context, build("vec", 4), parameters={"n": 13})

    w = data(7, 2, dtype=np.float32)
    got = run(queue, build("vec"), n=13, w=w, got=np.zeros_like(w))["got"]
    assert_array_equal(got.ravel(), [*(w.ravel()[:13] ** 2 + 3), 0])


def test_prefetch(queue):
    """A prefetch keeps the values; with fixed sizes and no tag its buffer has the array's shape."""
    w = data(75, dtype=np.float32)
    assert_array_equal(run(queue, tiled_square(), w=w)["got"], w * w - 1)

    knl = kernel("{[r, t]: 0<=r<rows and 0<=t<terms}", "got[r] = sum(t, table[t, r])")
    knl = lp.fix_parameters(knl, rows=4, terms=6)
    knl = lp.add_prefetch(knl, "table", "t,r", default_tag=None)
    assert set(knl.default_entrypoint.arg_dict) == {"got", "table"}
    assert knl.default_entrypoint.temporary_variables["table_fetch"].shape == (6, 4)
    table = data(6, 4)
    assert_array_equal(run(queue, knl, table=table)["got"], table.sum(0))


def test_prefetch_without_tag(queue):
    """An older spelling. With default_tag left out, a fetch spreads over existing lanes."""

    def build(target=None):
        return lp.add_prefetch(tiled_square(target, False), "w", ["p_inner", "p_outer_inner"])

    w = data(75, dtype=np.float32)
    assert_array_equal(run(queue, build(), w=w)["got"], w * w - 1)
    for target in (lp.CudaTarget(), lp.ISPCTarget()):
        assert "w_fetch" in lp.generate_code_v2(build(target)).device_code()


def test_prioritize_loops(queue):
    """A priority decides the nesting and leaves the values alone."""
    u, v = data(3), data(5) + 1
    for order in (["r", "c"], ["c", "r"]):
        knl = lp.prioritize_loops(outer_product(), ",".join(order))
        assert loop_order(knl) == order
        assert_array_equal(run(queue, knl, u=u, v=v)["got"], np.outer(u, v))


def test_set_loop_priority():
    """An older spelling. set_loop_priority replaces earlier priorities instead of adding."""
    knl = lp.set_loop_priority(outer_product(), "r,c")
    assert loop_order(knl) == ["r", "c"]
    assert loop_order(lp.set_loop_priority(knl, "c,r")) == ["c", "r"]


# Scheduling


def test_schedule_named_kernel(queue):
    """A kernel taken out by its default name, scheduled and put back runs; the source is
    unchanged.
    """
    stage = sub("preprocess")
    unit = lp.add_dtypes(kernel("{[t]: 0<=t<n}", "got[0] = sum(t, w[t])"), {"w": np.float32})
    unit = stage.preprocess_kernel(stage.infer_unknown_types(unit, expect_completion=True))
    inner = lp.get_one_scheduled_kernel(unit["loopy_kernel"], unit.callables_table)
    assert isinstance(inner, lp.LoopKernel) and inner.arg_dict["got"].dtype.numpy_dtype == "f4"
    done = unit.with_kernel(inner)
    assert done["loopy_kernel"].linearization and unit["loopy_kernel"].linearization is None
    w = data(9, dtype=np.float32)
    assert_array_equal(run(queue, done, w=w)["got"], [w.sum()])
    with np.testing.assert_raises(lp.LoopyError):
        stage.infer_unknown_types(shifter(), expect_completion=True)


def test_schedule_whole_unit(queue):
    """An older spelling. Scheduling with one argument gives what every generator accepts."""
    knl = lp.get_one_scheduled_kernel(lp.preprocess_kernel(tiled_square()))
    assert "square" in lp.generate_code(knl)[0]
    assert "square" in lp.generate_code_v2(knl).device_code()
    assert "got[" in lp.generate_body(knl)
    w = data(40, dtype=np.float32)
    assert_array_equal(run(queue, knl, w=w)["got"], w * w - 1)


def test_schedule_items(queue):
    """All six kinds of schedule item appear, in the one order that the dependencies allow."""
    s = sub("schedule")
    knl = linearized(mirror_rows())
    label = {
        s.CallKernel: lambda item: "call",
        s.ReturnFromKernel: lambda item: "return",
        s.EnterLoop: lambda item: f"+{item.iname}",
        s.LeaveLoop: lambda item: f"-{item.iname}",
        s.Barrier: lambda item: item.synchronization_kind,
        s.RunInstruction: lambda item: item.insn_id,
    }
    steps = " ".join(label[type(item)](item) for item in knl.linearization)
    assert steps in (
        "call +row local fill local flip -row return global call ends return",
        "call +row fill local flip local -row return global call ends return",
    )
    flip = knl.id_to_insn["flip"]
    assert flip.assignee.aggregate.name == "flipped" and flip.expression.aggregate.name == "tile"
    w = data(3, 8, dtype=np.float32)
    out = run(queue, mirror_rows(), w=w, flipped=np.zeros_like(w))
    assert_array_equal(out["got"], w[0, ::-1] + w[-1])


def test_schedule_attribute():
    """An older spelling. A kernel has .schedule, and a barrier has .kind."""
    knl = linearized(mirror_rows())
    assert list(knl.schedule) == list(knl.linearization)
    barriers = [item for item in knl.schedule if isinstance(item, sub("schedule").Barrier)]
    assert [item.kind for item in barriers] == ["local", "local", "global"]


# Statistics


def test_count_points():
    """A projected domain is counted as a polynomial; polynomials and count maps add up."""
    isl = pytest.importorskip("islpy")
    stats = sub("statistics")
    knl = kernel(
        "{[r, c, t]: 0<=r<rows and 1<=c<=cols and 0<=t<5}",
        "got[r, c, t] = 1",
        assumptions="rows>=1 and cols>=1",
    ).default_entrypoint
    face = knl.get_inames_domain(["r", "c"])
    points = stats.count(knl, face.project_out_except(["r", "c"], [isl.dim_type.set]))
    sizes = {"rows": 7, "cols": 3}
    assert points.eval_with_dict(sizes) == 21
    total = (
        stats.ToCountMap()
        + stats.ToCountMap({"load": points})
        + stats.ToCountMap({"load": points, "store": isl.PwQPolynomial("{ 1 }")})
    )
    assert total["load"].eval_with_dict(sizes) == 42 and total["store"].eval_with_dict({}) == 1


def test_synchronization_map():
    """Launches and barriers are counted for one work item, times the loops around them."""
    counts = lp.get_synchronization_map(mirror_rows())
    assert {key.kind: poly.eval_with_dict({"rows": 11}) for key, poly in counts.items()} == {
        "kernel_launch": 2,
        "barrier_local": 22,
        "barrier_global": 1,
    }


def test_synchronization_poly():
    """An older spelling. The same counts keyed by plain strings; a ToCountMap has .dict."""
    counts = lp.get_synchronization_poly(mirror_rows())
    assert {kind: poly.eval_with_dict({"rows": 11}) for kind, poly in counts.items()} == {
        "kernel_launch": 2,
        "barrier_local": 22,
        "barrier_global": 1,
    }
    assert list(lp.get_synchronization_poly(outer_product()).keys()) == ["kernel_launch"]
    assert (lp.ToCountMap({"load": 2}) + lp.ToCountMap({"load": 3})).dict == {"load": 5}


def test_barrier_poly():
    """An older spelling. One polynomial counts the barriers of every kind, and no launches."""
    assert lp.get_barrier_poly(mirror_rows()).eval_with_dict({"rows": 11}) == 23
    assert lp.get_barrier_poly(outer_product()).eval_with_dict({}) == 0


def test_register_estimate():
    """An older spelling. The most distinct scalars, elements and loop counters in one loop body."""
    knl = kernel("{[p]: 0<=p<n}", "got[p] = gain*w[p] + w[p]*w[p + 1] + bias")
    knl = lp.add_and_infer_dtypes(knl, {"gain,bias,w": np.float32})
    assert lp.estimate_regs_per_thread(knl) == 6  # got[p], p, gain, w[p], w[p + 1], bias
    assert lp.estimate_regs_per_thread(lp.tag_inames(knl, "p:g.0")) == 5  # p is free

    knl = kernel("{[r, t]: 0<=r,t<n}", "got[r] = sum(t, table[r, t]*w[t])")
    knl = lp.add_and_infer_dtypes(knl, {"table,w": np.float64})
    assert lp.estimate_regs_per_thread(knl) == 5  # accumulator, table[r, t], r, t, w[t]


# Code generation


def test_c_body_from_objects():
    """Two sums over one index, built from objects, give a C body that compiles and is right."""
    from pymbolic import var

    col, t, table = var("col"), var("t"), var("table")

    def total(term):
        return lp.Reduction("sum", t, term, allow_simultaneous=True)

    knl = lp.make_kernel(
        "{[col, t]: 0<=col<cols and 0<=t<terms}",
        [
            lp.Assignment(var("first")[col], total(table[t, col] - var("centre"))),
            lp.Assignment(var("second")[col], total(table[t, col] * table[t, col])),
        ],
        [
            lp.GlobalArg("table", np.float64, shape="terms, cols"),
            lp.GlobalArg("first,second", np.float64, shape="cols"),
            lp.ValueArg("centre", np.float64),
            "...",
        ],
        target=sub("target.c").CTarget(),
        assumptions="terms>=1",
        lang_version=(2018, 2),
    )
    knl = lp.split_iname(knl, "t", 3, inner_tag="unr", slabs=(0, 1))
    knl = lp.prioritize_loops(knl, "col,t_outer,t_inner")
    body = lp.generate_body(knl)
    assert "loopy_kernel" not in body

    whole = lp.generate_code_v2(knl).device_code()
    source = (
        whole[: whole.index("void loopy_kernel")] + "void moments(const double *table, "
        f"double *first, double *second, double centre, int terms, int cols)\n{body}"
    )
    with tempfile.TemporaryDirectory() as folder:
        library = os.path.join(folder, "moments.so")
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library],
            input=source,
            text=True,
            check=True,
        )
        moments = ctypes.CDLL(library).moments
    for terms in (1, 6, 8):
        values, first, second = data(terms, 4), np.empty(4), np.empty(4)
        moments(
            *(ctypes.c_void_p(a.ctypes.data) for a in (values, first, second)),
            ctypes.c_double(1.5),
            terms,
            4,
        )
        assert_allclose([first, second], [(values - 1.5).sum(0), (values**2).sum(0)])


def test_cuda_source():
    """Group and lane tags become CUDA block and thread indices in one global function."""
    knl = tiled_square(sub("target.cuda").CudaTarget())
    code = lp.generate_code(lp.preprocess_kernel(knl))[0]
    assert len(re.findall(r"__global__ void .*\bsquare\(", code)) == 1
    assert "blockIdx" in code and "threadIdx" in code and "w_fetch" in code
    assert "get_local_id" not in code


def test_ispc_source():
    """ISPC device code is a task; the host code exports a function that launches it."""
    result = lp.generate_code_v2(tiled_square(sub("target.ispc").ISPCTarget()))
    device, host = result.device_code(), result.host_code()
    assert [program.name for program in result.device_programs] == ["square_inner"]
    assert "task void square_inner(" in device and "export" not in device
    assert "programIndex" in device and "taskIndex" in device
    assert "export void square(" in host and re.search(r"launch\[.*\] square_inner\(", host)
    assert "task void square_inner(" in result.all_code()
    assert "export void square(" in result.all_code()


def test_ispc_streaming_store():
    """The !streaming_store tag turns each store into a call; argument order and index type hold."""
    order = ["blend", "old", "fresh", "weight", "n"]
    knl = kernel(
        "{[p]: 0<=p<n}",
        "blend[p] = old[p] + weight*(fresh[p] - old[p])",
        target=lp.ISPCTarget(),
        index_dtype=np.int64,
        name="mix",
    )
    knl = lp.split_iname(lp.assume(knl, "n>=1"), "p", 4096, outer_tag="g.0", slabs=(0, 1))
    knl = lp.split_iname(knl, "p_inner", 16, inner_tag="l.0")
    knl = lp.add_and_infer_dtypes(knl, dict.fromkeys(order[:4], np.float64))
    knl = lp.set_argument_order(knl, order)
    plain = lp.generate_code_v2(knl).all_code()
    streamed = lp.generate_code_v2(lp.tag_instructions(knl, "!streaming_store")).all_code()
    assert "blend[" in plain and "streaming_store" not in plain
    assert "blend[" not in streamed and "streaming_store(blend + " in streamed
    declared = re.search(r"export void mix\((.*)\)", streamed)[1].split(",")
    assert [re.findall(r"\w+", text)[-1] for text in declared] == order
    assert "int64" in declared[-1]


def test_ispc_occa_mode():
    """An older spelling. occa_mode adds four leading parameters and passes scalars by reference."""

    def exported(flag):
        target = sub("target.ispc").ISPCTarget(occa_mode=flag)
        host = lp.generate_code_v2(tiled_square(target)).host_code()
        declared = re.search(r"export void square\((.*)\)", host)[1].split(",")
        return [re.findall(r"\w+", text)[-1] for text in declared], "&" in declared[-1]

    assert exported(False) == (["got", "w", "n"], False)
    assert exported(True) == (["loopy_dims", "o1", "o2", "o3", "got", "w", "n"], True)


# Executors


def test_one_build_for_each_dtype(queue):
    """Both executors build once for each set of argument types, whatever the sizes."""
    for _, shift in shifter_executors(queue, write_cl=True):
        for size, dtype, builds in [
            (4, "f4", True),
            (9, "f4", False),
            (4, "i8", True),
            (2, "f4", False),
            (7, "i8", False),
        ]:
            w, got = data(size, dtype=dtype), []
            assert bool(printed_by(lambda: got.append(shift(w)))) == builds
            assert got[0].dtype == dtype
            assert_array_equal(got[0], w + 4242)


def test_write_and_highlight_code(queue):
    """write_cl prints the code or saves it; highlight_cl mirrors the option that colours it."""

    def shown(**options):
        return [
            printed_by(lambda: shift(data(3))) for _, shift in shifter_executors(queue, **options)
        ]

    assert shown() == ["", ""]
    plain = shown(write_cl=True, highlight_cl=False, allow_terminal_colors=False)
    assert all("shifter(" in text and "4242" in text and "\x1b" not in text for text in plain)
    assert ["__kernel" in text for text in plain] == [True, False]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "saved")
        saving = shifter_executors(queue, write_cl=str(path), allow_terminal_colors=False)
        for (_, shift), text in zip(saving, plain, strict=True):
            assert printed_by(lambda: shift(data(3))) == ""
            assert path.read_text().split() == text.split()

    for flag in (False, True):
        knl = lp.set_options(shifter(), write_cl=flag, allow_terminal_colors=flag)
        assert knl["shifter"].options.write_cl is knl["shifter"].options.highlight_cl is flag
    coloured = shown(write_cl=True, allow_terminal_colors=True)
    coloured.append(sub("target.execution").get_highlighted_code(plain[0]))
    for fancy, text in zip(coloured, [*plain, plain[0]], strict=True):
        assert "\x1b[" in fancy or not importlib.util.find_spec("pygments")
        assert re.sub(r"\x1b\[[\d;]*m", "", fancy).split() == text.split()


def test_edit_code(queue):
    """With edit_cl, what EDITOR leaves in the file is what runs, and it is asked only once."""
    assert lp.set_options(shifter(), edit_cl=True)["shifter"].options.edit_cl
    with tempfile.TemporaryDirectory() as folder:
        editor, log, w = Path(folder, "editor"), Path(folder, "editor.log"), data(5)
        editor.write_text(
            '#!/bin/sh\nbasename "$1" >> "$0.log"\n'
            'sed s/4242/17/ "$1" > "$0.new" && cp "$0.new" "$1"\n'
        )
        editor.chmod(0o700)
        with mock.patch.dict(os.environ, EDITOR=str(editor)):
            for suffix, shift in shifter_executors(queue, edit_cl=True):
                log.write_text("")
                assert_array_equal([shift(w), shift(w)], [w + 17, w + 17])
                assert [Path(name).suffix for name in log.read_text().splitlines()] == [suffix]
    for _, shift in shifter_executors(queue):
        assert_array_equal(shift(w), w + 4242)


def test_build_options(queue):
    """cl_build_options reach the OpenCL compiler and the C compiler."""

    def build(step, target=None):
        store = lp.CInstruction("p", "got[p] = STEP*p;", assignees="got[p]")
        knl = kernel(
            "{[p]: 0<=p<4}", [store], [lp.GlobalArg("got", np.int32, shape=(4,))], target=target
        )
        knl = lp.set_options(knl, cl_build_options=[f"-DSTEP={step}"])
        assert list(knl.default_entrypoint.options.cl_build_options) == [f"-DSTEP={step}"]
        return knl

    for step in (3, 10):
        assert_array_equal(run(queue, build(step))["got"], step * np.arange(4))
        assert_array_equal(run_c(build(step, lp.ExecutableCTarget()))["got"], step * np.arange(4))


def bare_executors(queue):
    return {
        "cl_kernels": shifter().executor(queue.context),
        "c_kernels": shifter(target=lp.ExecutableCTarget()).executor(),
    }


def test_executor_info(queue):
    """An executor hands out what it built for one set of types, and builds that once."""
    w = data(6, dtype=np.float32)
    for compiled, executor in bare_executors(queue).items():
        types = executor.arg_to_dtype({"w": w})
        info = executor.translation_unit_info(types)
        assert info is executor.translation_unit_info(executor.arg_to_dtype({"w": w[:2]}))
        assert getattr(info, compiled) and callable(info.invoker)
        typed = executor.get_typed_and_scheduled_translation_unit(types)["shifter"]
        assert typed.linearization and typed.arg_dict["got"].dtype.numpy_dtype == np.float32


def test_former_executor_info(queue):
    """An older spelling. Its older names, and the table of arguments."""
    types = frozenset({("w", np.dtype(np.float32))})
    for executor in bare_executors(queue).values():
        for info in (executor.kernel_info(types), executor.program_info("shifter", types)):
            assert [
                (a.name, a.dtype.numpy_dtype, a.is_written) for a in info.implemented_data_info
            ] == [("got", "f4", True), ("n", "i4", False), ("w", "f4", False)]
        assert executor.get_typed_and_scheduled_kernel(types).linearization
