"""What scripts and code generators that were written for loopy rely on."""

from __future__ import annotations

import ctypes
import shutil
import subprocess
from typing import TYPE_CHECKING, Any

import islpy as isl
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pymbolic import evaluate, var

import warpwright as lp
from warpwright import symbolic
from warpwright.diagnostic import LimitError, LoopyIndexError, MissingDefinitionError
from warpwright.kernel.function_interface import get_kw_pos_association
from warpwright.tools import build_ispc_shared_lib

if TYPE_CHECKING:
    from pathlib import Path

LINE = "{[i]: 0 <= i < n}"
X = np.arange(1.0, 5.0)


def axpy(target: Any) -> Any:
    unit = lp.make_kernel(LINE, "y[i] = a*x[i]", name="scale", target=target)
    return lp.add_dtypes(unit, {"a,x": np.float64})


def test_a_bound_that_a_free_argument_decides_is_checked_at_each_call(device: str) -> None:
    data = [lp.GlobalArg("y", np.float64, shape="m"), lp.ValueArg("m, start", np.int32), ...]
    execute = lp.make_kernel(LINE, "y[start + i] = x[i]", data).executor(device)
    assert_array_equal(execute(x=X, y=np.zeros(6), start=2)[1][0], [0, 0, *X])
    for start, element in [(3, 6), (-1, -1)]:
        with pytest.raises(LoopyIndexError, match=rf"uses `y\[{element}\]`, when .*start={start}"):
            execute(x=X, y=np.zeros(6), start=start)


def test_an_array_shorter_than_an_unrelated_loop_is_refused() -> None:
    data = [lp.GlobalArg("x", np.float64, shape="m"), lp.ValueArg("m", np.int32), ...]
    unit = lp.make_kernel(LINE, "y[i] = x[i]", data)
    assert_array_equal(unit(x=X, n=3)[1][0], X[:3])
    with pytest.raises(LoopyIndexError, match=r"`x\[4\]`"):
        unit(x=X, n=5)


def test_an_edit_of_a_linearized_kernel_gets_a_new_order_and_new_barriers(device: str) -> None:
    data = [lp.GlobalArg("x, y", np.float64, shape=4)]
    unit = lp.make_kernel("{[i]: 0 <= i < 4}", "<> t[i] = x[i]\ny[i] = t[i]", data)
    kernel = lp.linearize(lp.tag_inames(unit, "i:l.0")).default_entrypoint
    fill, store = kernel.instructions
    mirrored = kernel.copy(instructions=[fill, store.copy(expression="t[3 - i]")])
    assert mirrored.state == lp.KernelState.INITIAL
    assert_array_equal(mirrored.executor(device)(x=X)[1][0], X[::-1])


def test_a_private_array_of_variable_size(device: str) -> None:
    unit = lp.make_kernel("{[i, j]: 0 <= i, j < n}", "<> t[i] = x[i]\ny[j] = t[n - 1 - j]")
    assert_array_equal(unit.executor(device)(x=X)[1][0], X[::-1])


def test_a_prefetch_that_lacks_a_group_axis_runs_in_every_group(device: str) -> None:
    unit = lp.make_kernel("{[g, i]: 0 <= g < 3 and 0 <= i < 4}", "y[g, i] = g*x[3 - i]")
    unit = lp.add_prefetch(lp.tag_inames(unit, "g:g.0, i:l.0"), "x", "i", default_tag="l.0")
    assert_array_equal(unit.executor(device)(x=X)[1][0], np.outer(range(3), X[::-1]))


def test_each_sub_kernel_takes_only_its_own_arrays(device: str) -> None:
    body = "y[i] = 2*x[i]\n... gbarrier\nz[j] = y[n - 1 - j]"
    unit = lp.make_kernel("{[i, j]: 0 <= i, j < n}", body, seq_dependencies=True)
    first, second = lp.generate_header(lp.add_dtypes(unit, {"x": np.float64}))
    assert " z" not in first and " x" not in second
    assert_array_equal(unit.executor(device)(x=X, y=np.zeros(4))[1][1], 2 * X[::-1])


def test_fortran_can_call_a_kernel(tmp_path: Path) -> None:
    source, library = tmp_path / "scale.c", tmp_path / "scale.so"
    source.write_text(lp.generate_code_v2(axpy(lp.CTarget(fortran_abi=True))).device_code())
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    y = np.zeros(4)
    arguments = np.array(3.0), np.array(4, np.int32), X, y
    ctypes.CDLL(str(library)).scale_(*(ctypes.c_void_p(each.ctypes.data) for each in arguments))
    assert_array_equal(y, 3 * X)


def test_headers_are_also_cpp() -> None:
    arguments = "double const a, int const n, double const *__restrict__ x, double *__restrict__ y"
    (header,) = lp.generate_header(axpy(lp.CTarget()))
    assert " ".join(header.split()) == f"void scale({arguments});"
    assert lp.generate_header(axpy(lp.CudaTarget()))[0].startswith('extern "C" __global__')
    assert lp.generate_header(axpy(lp.CudaTarget(extern_c=False)))[0].startswith("__global__")


def test_a_limit_on_arguments_is_kept() -> None:
    lp.generate_code_v2(axpy(lp.PyOpenCLTarget(limit_arg_size_nbytes=28)))
    with pytest.raises(LimitError, match="take 28 bytes, but `limit_arg_size_nbytes` is 27"):
        lp.generate_code_v2(axpy(lp.PyOpenCLTarget(limit_arg_size_nbytes=27)))


def test_duplication_options_start_with_those_that_help() -> None:
    body = "a[i, j] = 1\nb[i, j, k] = 2\nc[j] = 3\nd[i] = 4"
    unit = lp.make_kernel("{[i, j, k]: 0 <= i, j, k < 2}", body)
    options = list(lp.get_iname_duplication_options(unit))
    assert len(options) == 2 * (2**3 - 2)
    for option in options[:4]:
        assert lp.has_schedulable_iname_nesting(lp.duplicate_inames(unit, *option))


def test_polynomials_compare_by_value() -> None:
    m, n = var("m"), var("n")
    assert symbolic.is_expression_equal((m - n) * (m + n), m**2 - n**2)
    assert not symbolic.is_expression_equal((m + n) ** 2, m**2 + n**2)
    assert not symbolic.is_expression_equal(m // n, m % n)


def test_an_affine_form_with_a_denominator_rounds_down() -> None:
    expression = symbolic.aff_to_expr(isl.Aff("[n] -> {[i] -> [(i - 3 + floor(n/4))/2]}"))
    assert evaluate(expression, {"i": 0, "n": 9}) == -1


def test_an_option_of_old_scripts_is_moot() -> None:
    assert lp.Options(ignore_boostable_into=True) == lp.Options()


def test_a_kernel_linearizes_before_its_temporaries_are_saved() -> None:
    body = "for i\n<> t = x[i]\n... gbarrier\ny[3 - i] = t\nend"
    unit = lp.make_kernel("{[i]: 0 <= i < 4}", body, seq_dependencies=True)
    unit = lp.linearize(lp.tag_inames(lp.add_dtypes(unit, {"x": np.float64}), "i:g.0"))
    with pytest.raises(MissingDefinitionError, match="`t` is read in a sub-kernel"):
        lp.generate_code_v2(unit)
    assert_array_equal(lp.save_and_reload_temporaries(unit)(x=X)[1][0], X[::-1])


def test_a_target_names_types() -> None:
    assert lp.OpenCLTarget().dtype_to_typename(lp.NumpyType(np.uint64)) == "ulong"
    assert lp.CudaTarget().dtype_to_typename(np.int64) == "long long"


def test_a_callee_numbers_its_arguments() -> None:
    callee = lp.make_kernel(LINE, "y[i] = y[i] + x[i]\nz[i] = 1").default_entrypoint
    numbers, names = get_kw_pos_association(callee)
    assert numbers == {"n": 0, "x": 1, "y": 2, "z": -2}
    assert names == {0: "n", 1: "x", 2: "y", -1: "y", -2: "z"}


@pytest.mark.skipif(not shutil.which("ispc"), reason="ispc is not installed")
def test_ispc_and_cpp_build_into_one_library(tmp_path: Path) -> None:
    twice = "export uniform int twice(uniform int n) { return 2*n; }"
    caller = 'extern "C" { int twice(int); int odd(int n) { return twice(n) + 1; } }'
    build_ispc_shared_lib(str(tmp_path), [("twice.ispc", twice)], [("odd.cpp", caller)])
    assert ctypes.CDLL(str(tmp_path / "shared.so")).odd(20) == 41


def test_a_fixed_offset_leads_into_a_bare_buffer_only() -> None:
    def unit(shape: Any) -> Any:
        data = [lp.GlobalArg("x", np.float64, shape=shape, strides=(1,), offset=2), ...]
        return lp.make_kernel("{[i]: 0 <= i < 2}", "y[i] = x[i]", data)

    assert_array_equal(unit(None)(x=X)[1][0], X[2:])
    with pytest.raises(lp.LoopyError, match="`x` has the offset 2"):
        unit(4)(x=X)


def test_the_digits_of_floats_are_constants() -> None:
    unit = lp.make_kernel("{:}", "y = 100*FLT_MANT_DIG + DBL_DIG")
    assert unit.executor("cpu")()[1][0] == 2415


def test_the_code_of_two_kernels_builds_as_one_file() -> None:
    def code(name: str) -> str:
        unit = lp.make_kernel(LINE, "y[i] = (n - 7)//(i + 1)*1j", name=name, target=lp.CTarget())
        return lp.generate_code_v2(unit).all_code()

    both = code("first") + code("second")
    subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=both, text=True, check=True)


def test_all_lanes_may_store_one_reloaded_value(device: str) -> None:
    body = "for g, l\n<> t[l] = g + l\nt[l + 4] = 7\n... gbarrier\ny[g] = t[g]\nend"
    unit = lp.make_kernel("{[g, l]: 0 <= g, l < 4}", body, seq_dependencies=True)
    unit = lp.tag_inames(lp.set_temporary_address_space(unit, "t", "local"), "g:g.0, l:l.0")
    assert_array_equal(lp.save_and_reload_temporaries(unit).executor(device)()[1][0], [0, 2, 4, 6])


def test_a_loop_that_is_duplicated_as_written_leaves_its_last_value() -> None:
    unit = lp.make_kernel(LINE, "<> last = x[i] {dup=i}\ny[i] = x[i] + last {inames=i}")
    assert_array_equal(unit(x=X)[1][0], X + X[-1])
