"""Users' functions, symbols, preambles and reductions."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pymbolic import var

import warpwright as lp
from warpwright.library.reduction import ScalarReductionOperation

X = np.arange(1.0, 5.0)


def kernel(body: Any, **keywords: Any) -> Any:
    return lp.make_kernel("{[i]: 0<=i<n}", body, **keywords)


def run(unit: Any, **arguments: Any) -> Any:
    return unit.executor("cpu")(**arguments)[1]


class Cube(lp.ScalarCallable):
    def with_types(self, arg_id_to_dtype: Any, clbl_inf_ctx: Any) -> Any:
        dtype = arg_id_to_dtype[0]
        if dtype.is_integral():
            raise KeyError("cube takes floats")
        name = f"cube_{dtype.numpy_dtype}"
        return self.copy(name_in_target=name, arg_id_to_dtype={0: dtype, -1: dtype}), clbl_inf_ctx

    def generate_preambles(self, target: Any) -> Any:
        assert isinstance(target, lp.CFamilyTarget)
        ctype = "float" if self.name_in_target == "cube_float32" else "double"
        yield (
            self.name_in_target,
            f"static {ctype} {self.name_in_target}({ctype} v) {{ return v*v*v; }}",
        )


def test_a_function_is_specialized_for_each_type() -> None:
    unit = lp.register_callable(kernel("y[i] = cube(x[i])"), "cube", Cube("cube"))
    assert unit["cube"] == Cube("cube")
    for dtype in (np.float32, np.float64):
        (y,) = run(unit, x=X.astype(dtype))
        assert y.dtype == dtype
        assert_array_equal(y, X**3)


def test_what_a_callback_raises_passes_through() -> None:
    unit = lp.register_callable(kernel("y[i] = cube(i)"), "cube", Cube("cube"))
    with pytest.raises(KeyError, match="cube takes floats"):
        lp.generate_code_v2(unit)


def test_a_function_with_two_results() -> None:
    double = lp.NumpyType(np.float64)
    both = lp.ScalarCallable("both", {0: double, -1: double, -2: double}, name_in_target="both_of")
    code = "static double both_of(double v, double *second) { *second = -v; return 2*v; }"
    unit = kernel("y[i], z[i] = both(x[i])", preambles=[("both", code)])
    assert_array_equal(run(lp.register_callable(unit, "both", both), x=X), [2 * X, -X])


def test_a_callable_may_print_its_own_call() -> None:
    class Printing(Cube):
        def emit_call(self, to_code: Any, expression: Any, target: Any) -> Any:
            (argument,) = expression.parameters
            assert to_code.infer_type(argument) == lp.NumpyType(np.float64)
            return var(self.name_in_target)(to_code(argument, 0, "d").expr) - 2 * argument

    unit = lp.register_callable(kernel("y[i] = 3*f(x[i] + 1)"), "f", Printing("f"))
    assert_array_equal(run(unit, x=X)[0], 3 * ((X + 1) ** 3 - 2 * (X + 1)))


@pytest.mark.parametrize("device", ["cpu", "opencl"], indirect=True)
def test_functions_take_the_complex_numbers_of_their_language(device: str) -> None:
    code = {
        "cpu": "static double complex both(double complex z, double complex *second)"
        "{ *second = conj(z); return z*z; }",
        "opencl": "cdouble_t both(cdouble_t z, cdouble_t *second)"
        "{ *second = cdouble_conj(z); return cdouble_mul(z, z); }",
    }[device]
    both = lp.ScalarCallable("both", dict.fromkeys([0, -1, -2], lp.NumpyType(np.complex128)))
    unit = kernel("y[i], z[i] = both(x[i] + 2j)", preambles=[("both", code)])
    _, outputs = lp.register_callable(unit, "both", both).executor(device)(x=X)
    assert_array_equal(outputs, [(X + 2j) ** 2, X - 2j])


def test_a_function_takes_sub_arrays_as_pointers() -> None:
    class Library(lp.ScalarCallable):
        def with_types(self, arg_id_to_dtype: Any, clbl_inf_ctx: Any) -> Any:
            double = lp.NumpyType(np.float64)
            types = {**arg_id_to_dtype, -1: double, -2: double}
            return self.copy(arg_id_to_dtype=types), clbl_inf_ctx

        def with_descrs(self, arg_id_to_descr: Any, clbl_inf_ctx: Any) -> Any:
            for array in (each for each in arg_id_to_descr.values() if hasattr(each, "shape")):
                assert array.copy(dim_tags=None).shape == (2,)
            return self, clbl_inf_ctx

    code = """static double swap(int scale, const double *from, double *to)
        { to[0] = from[1]; to[1] = from[0]; return scale*(from[0] + from[1]); }"""
    body = "s[i], [k]: y[i, k] = swap(3, [j]: x[i, j])"
    unit = lp.make_kernel("{[i, j, k]: 0 <= i, j, k < 2}", body, preambles=[("swap", code)])
    s, y = run(lp.register_callable(unit, "swap", Library("swap")), x=X.reshape(2, 2))
    assert_array_equal(s, [9, 21])
    assert_array_equal(y, [[2, 1], [4, 3]])


def test_symbols_and_preamble_generators() -> None:
    def mangler(kernel: Any, name: str) -> Any:
        return (lp.to_loopy_type(np.float64), "MY_GAIN") if name == "gain" else None

    def preambles(info: lp.PreambleInfo) -> Any:
        assert info.kernel.name == "loopy_kernel" and lp.NumpyType(np.float64) in info.seen_dtypes
        yield "gain", "#define MY_GAIN 2.5"

    unit = kernel("y[i] = gain*x[i]", symbol_manglers=[mangler])
    assert_array_equal(run(lp.register_preamble_generators(unit, [preambles]), x=X)[0], 2.5 * X)


class BitOr(ScalarReductionOperation):
    def neutral_element(self, dtype: Any, callables_table: Any, target: Any) -> Any:
        return 0, callables_table

    def __call__(
        self, dtype: Any, operand1: Any, operand2: Any, callables_table: Any, target: Any
    ) -> Any:
        return operand1 | operand2, callables_table


def test_a_reduction_of_the_users() -> None:
    lp.register_reduction_parser(lambda name: BitOr() if name == "bit_or" else None)
    from_objects = [lp.Assignment("y[0]", lp.Reduction(BitOr(), "i", var("x")[var("i")]))]
    for body in ("y[0] = reduce(bit_or, i, x[i])", from_objects):
        assert run(kernel(body), x=np.array([1, 4, 5, 16]))[0] == [21]


def test_code_in_the_targets_language() -> None:
    insn = lp.CInstruction(
        [("k", "i + 1")], "y[k - 1] = k*x[k - 1];", read_variables="x", assignees="y[i]"
    )
    unit = kernel([insn], kernel_data=[lp.GlobalArg("x, y", np.float64, shape="n"), ...])
    assert_array_equal(run(unit, x=X)[0], X * X)


def test_a_struct_has_the_name_that_it_is_registered_with() -> None:
    point = np.dtype([("east", np.float32), ("north", np.float64)], align=True)
    lp.CTarget().get_or_register_dtype("point_t", point)
    unit = lp.add_dtypes(kernel("y[i] = x[i].east + x[i].north"), {"x": point})
    assert "point_t" in lp.generate_code_v2(unit).device_code()
    assert_array_equal(run(unit, x=np.array([(1, 2), (3, 4)], point))[0], [3, 7])


class StridedCopy(lp.ScalarCallable):
    """Calls `scaled_copy` of a library, which takes lengths and strides beside its pointers."""

    def with_types(self, arg_id_to_dtype: Any, clbl_inf_ctx: Any) -> Any:
        types = {**arg_id_to_dtype, -1: arg_id_to_dtype[0]}
        return self.copy(arg_id_to_dtype=types), clbl_inf_ctx

    def emit_call_insn(self, insn: Any, target: Any, expression_to_code_mapper: Any) -> Any:
        operands = (*insn.expression.parameters, *insn.assignees)
        source, scale, result = (expression_to_code_mapper(each).expr for each in operands)
        (length,), (tag,) = self.arg_id_to_descr[0].shape, self.arg_id_to_descr[0].dim_tags
        return var("scaled_copy")(var("SIGN"), length, scale, source, tag.stride, result), False

    def generate_preambles(self, target: Any) -> Any:
        yield (
            "copy",
            """#define SIGN -1
static void scaled_copy(int sign, int n, double scale, const double *from, int step, double *to)
{ for (int k = 0; k < n; ++k) to[k] = sign*scale*from[k*step]; }""",
        )


@pytest.mark.parametrize("tag", ["for", "g.0"])
def test_a_library_function_on_sub_arrays(tag: str) -> None:
    unit = lp.make_kernel(
        ["{[i]: 0<=i<n}", "{[j]: 1<=j<4}", "{[k]: 0<=k<3}"],
        "[k]: y[i, k] = column([j]: a[j, i], i + 0.5)",
        [lp.GlobalArg("a", np.float64, "4, n"), lp.GlobalArg("y", shape="n, 3"), ...],
    )
    unit = lp.register_callable(lp.tag_inames(unit, {"i": tag}), "column", StridedCopy("column"))
    a = np.arange(20.0).reshape(4, 5)
    assert_array_equal(run(unit, a=a)[0], -(a[1:] * (np.arange(5) + 0.5)).T)
