"""`vec` loops over ordinary arrays: masks, registers, complex lanes, reductions and functions."""

from __future__ import annotations

import ctypes
import mmap
import platform
import re

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp

LINE = "{[i]: 0 <= i < n}"
NUMBERS = ["float32", "float64", "complex64", "complex128"]
# The masked instructions of each x86 generation, and the loops that stand in for them.
OLDER_X86 = [["-mno-avx512f"], ["-mno-avx"]] if platform.machine() == "x86_64" else []


@pytest.fixture
def device(device):
    """Each device that has vectors."""
    if device == "ispc":
        pytest.skip("ISPC unrolls `vec` loops")
    return device


def numbers(*shape, dtype="float32", seed=0):
    """Small whole numbers, so that every order of summing gives the same result."""
    parts = np.random.default_rng(seed).integers(-9, 10, (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def before_a_guard_page(values):
    """A copy after whose last element no memory can be read or written."""
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    end = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + mmap.PAGESIZE
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(end), mmap.PAGESIZE, 0) == 0
    copy = np.frombuffer(memory, values.dtype, values.size, mmap.PAGESIZE - values.nbytes)
    copy[:] = values
    return copy


def typed(domain, body, **dtypes):
    knl = lp.make_kernel(
        domain, body, [lp.GlobalArg("x", shape="n"), ...] if "n}" in domain else ...
    )
    return lp.set_options(lp.add_dtypes(knl, dtypes), return_dict=True)


def in_vectors(knl, lanes, **options):
    return lp.split_iname(knl, "i", lanes, inner_tag="vec", **options)


def c_code(knl):
    """The routine, without the functions before it."""
    return lp.generate_code_v2(knl.copy(target=lp.CTarget())).device_code().split("loopy_kernel")[1]


def assert_same_results(plain, scheduled, device, **arguments):
    def run(knl, where):
        return knl.executor(where)(**{name: np.copy(it) for name, it in arguments.items()})[1]

    expected, actual = run(plain, "cpu"), run(scheduled, device)
    for name in expected:
        assert_array_equal(actual[name], expected[name], err_msg=name)


CONDITIONS = """
    a[i] = 2*x[i] + i
    b[i] = (x[i - 1] if i > 0 else 7) + (x[i + 1] if i + 1 < n else x[0])
    c[i] = x[i] if x[i] > 0 and i != 3 or i >= n - 2 else -x[n - 1 - i]
    d[i] = 1                 {id=first}
    d[i] = x[i] + x[n // 2]  {if=x[i] < 2, dep=first}
    e[i] = max(x[i], 1) + min(x[i], abs(x[i]) - 3) + (x[i] > 1)
"""


@pytest.mark.parametrize(
    ("dtype", "lanes", "index"),
    [
        ("float32", 16, "int32"),
        ("float64", 4, "int64"),
        ("int16", 5, "int32"),
        ("int32", 3, "int64"),
    ],
)
def test_conditions_and_ragged_ends(device, dtype, lanes, index):
    plain = lp.make_kernel(
        LINE, CONDITIONS, [lp.GlobalArg("x", dtype, "n"), ...], index_dtype=index
    )
    plain = lp.set_options(plain, return_dict=True)
    for n in (1, 16, 37):
        assert_same_results(plain, in_vectors(plain, lanes), device, x=numbers(n, dtype=dtype))


@pytest.mark.parametrize("flags", [[], *OLDER_X86], ids=str)
def test_idle_lanes_touch_no_memory(flags):
    body = "y[i] = x[i] + (x[i + 1] if i + 1 < n else 0) + (x[past] if x[i] > 99 else 0)"
    knl = lp.make_kernel(LINE, body, [lp.GlobalArg("x, y", np.float32, "n"), ...])
    knl = lp.set_options(in_vectors(knl, 8), build_options=flags)
    x, y = before_a_guard_page(numbers(13)), before_a_guard_page(numbers(13))
    knl(x=x, y=y, past=np.int32(13))
    assert_array_equal(y, x + np.append(x[1:], 0))


def test_both_ends_of_a_band_are_masked(device):
    domain = "{[j, i]: 0 <= j < m and j - 3 <= i <= j + 2 and 0 <= i < n}"
    plain = typed(domain, "y[j, i] = s[j]*x[i]", x="float64", s="float64")
    arrays = {"x": numbers(21, dtype=float), "s": numbers(19, dtype=float, seed=1)}
    assert_same_results(plain, in_vectors(plain, 4), device, **arrays)
    assert "ww_store_f64x4" in c_code(in_vectors(plain, 4))


@pytest.mark.parametrize(("dtype", "lanes"), [("complex64", 8), ("complex128", 2)])
def test_complex_lanes(device, dtype, lanes):
    body = """
        a[i] = s*x[i] + y[i]
        b[i] = y[i] - conj(x[i])*y[i]*s - x[i]**2
        c[i] = real(x[i])*imag(y[i])
        d[i] = -x[i] if real(x[i]) > 0 else real(y[i])*x[n - 1 - i]
    """
    plain = typed(LINE, body, x=dtype, y=dtype, s=dtype)
    x, y = numbers(19, dtype=dtype), numbers(19, dtype=dtype, seed=1)
    actual = in_vectors(plain, lanes).executor(device)(x=x, y=y, s=2 - 3j)[1]
    assert_array_equal(actual["a"], (2 - 3j) * x + y)
    assert_array_equal(actual["b"], y - x.conj() * y * (2 - 3j) - x * x)
    assert_array_equal(actual["c"], x.real * y.imag)
    assert_array_equal(actual["d"], np.where(x.real > 0, -x, y.real * x[::-1]))


def with_accumulators(knl, lanes):
    knl = lp.split_iname(knl, "i", 2 * lanes, slabs=(0, 1))
    return lp.split_iname(knl, "i_inner", lanes, outer_tag="ilp", inner_tag="vec")


@pytest.mark.parametrize("dtype", NUMBERS)
def test_a_sum_stays_in_vector_variables(device, dtype):
    knl = typed(LINE, "r[0] = sum(i, conj(x[i])*y[i])", x=dtype, y=dtype)
    knl = with_accumulators(knl, 64 // np.dtype(dtype).itemsize)
    assert not re.search(r"\b(acc|part)\w+\[\d+\] (__attribute__|=)", c_code(knl))
    for n in (0, 3, 64, 101):
        x, y = numbers(n, dtype=dtype), numbers(n, dtype=dtype, seed=1)
        assert knl.executor(device)(x=x, y=y)[1]["r"] == np.vdot(x, y)


def test_extremes_keep_the_first_place_and_a_nan(device):
    knl = typed(LINE, "most[0], at[0] = argmax(i, x[i], i)", x="float32")
    run = with_accumulators(knl, 8).executor(device)
    x = numbers(45)
    assert run(x=x)[1]["at"] == x.argmax()
    x[[30, 41]] = np.nan
    assert run(x=x)[1]["at"] == 30
    least = with_accumulators(typed(LINE, "r[0] = min(i, x[i])", x="float32"), 8).executor(device)
    assert np.isnan(least(x=x)[1]["r"]) and least(x=x[:30])[1]["r"] == x[:30].min()


@pytest.mark.parametrize(("dtype", "lanes"), [("float32", 16), ("float64", 8), ("float32", 4)])
def test_extremes_of_vectors_treat_nan_and_zeros_as_those_of_scalars(dtype, lanes):
    lines = [f"y_{name}[i] = {name}(x[i], w[i])" for name in ("min", "max", "fmin", "fmax")]
    plain, edges = typed(LINE, lines, x=dtype, w=dtype), [np.nan, -np.inf, -1, -0.0, 0.0, 2]
    arrays = {"x": np.repeat(edges, 6).astype(dtype), "w": np.tile(edges, 6).astype(dtype)}
    expected, actual = plain(**arrays)[1], in_vectors(plain, lanes)(**arrays)[1]
    assert all(actual[name].tobytes() == expected[name].tobytes() for name in expected)


def test_a_sum_may_be_shorter_than_its_accumulators():
    knl = typed("{[i]: 0 <= i < 11}", "r[0] = sum(i, x[i])", x="float32")
    assert with_accumulators(knl, 16)(x=numbers(11))[1]["r"] == numbers(11).sum()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_vectors_of_halves_widen_every_number(dtype):
    knl = typed(LINE, "z[i] = x[i]*y[i]\nw[i] = x[i] if x[i] > 1 else -x[i]", x=dtype, y="float32")
    x = np.arange(1, 1 << 16, dtype=np.uint16).view(dtype)
    actual = in_vectors(knl, 16)(x=x, y=np.ones(len(x), np.float32))[1]
    with np.errstate(invalid="ignore"):
        assert_array_equal(actual["z"], x.astype(np.float32))
        assert_array_equal(
            actual["w"].astype(np.float32), np.where(x > 1, x, -x).astype(np.float32)
        )


def test_narrow_integers_convert_and_divide_as_vectors(device):
    body = "a[i] = (x[i] + 300*w[i]) // 4 + w[i] % 8\nb[i] = y[i]*x[i]*w[i]\nc[i] = 1000*y[i] / 999"
    plain = typed(LINE, body, x="uint8", w="int8", y="float64", c="int8")
    arrays = {
        "x": numbers(37, dtype="uint8"),
        "w": numbers(37, dtype="int8", seed=1),
        "y": numbers(37, dtype=float),
    }
    assert_same_results(plain, in_vectors(plain, 8), device, **arrays)


def test_a_vector_of_five_lanes_is_set_where_it_has_lanes():
    knl = typed(LINE, "<> least, <> at = argmin(i, x[i], i)\nr[0] = least + at", x="float64")
    assert in_vectors(knl, 5)(x=np.array([4.0, 2.5]))[1]["r"] == 3.5


@pytest.mark.parametrize(("dtype", "lanes"), [("float32", 8), ("complex64", 4)])
def test_a_square_is_transposed_by_shuffles(device, dtype, lanes):
    knl = lp.make_kernel(
        f"{{[r, v, c, w]: 0 <= r, v, c, w < {lanes}}}", "<> t[r, v] = x[r, v]\ny[c, w] = t[w, c]"
    )
    knl = lp.tag_inames(lp.add_dtypes(knl, {"x": dtype}), "r:ilp, c:ilp, v:vec, w:vec")
    assert "ww_evens" in c_code(knl)
    x = numbers(lanes, lanes, dtype=dtype)
    assert_array_equal(knl.executor(device)(x=x)[1][0], x.T)


FUNCTIONS = (
    "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan cbrt"
)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_are_within_4_ulp_and_keep_special_values(dtype):
    names, limits = FUNCTIONS.split(), np.finfo(dtype)
    lines = [f"y_{name}[i] = {name.replace('arc', 'a')}(x[i])" for name in names]
    knl = typed(LINE, [*lines, "y_power[i] = x[i]**x[n - 1 - i]"], x=dtype)
    random = np.random.default_rng(0)
    special = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal]
    x = np.append(random.normal(size=4000) * 10 ** random.uniform(-4, 4, 4000), special).astype(
        dtype
    )
    actual = in_vectors(knl, 64 // x.itemsize)(x=x)[1]
    wide = x.astype(np.longdouble)
    with np.errstate(all="ignore"):
        exact = {name: getattr(np, name)(wide) for name in names} | {"power": wide ** wide[::-1]}
        for name, values in exact.items():
            got, rounded = actual[f"y_{name}"], values.astype(dtype)
            is_special = ~np.isfinite(rounded) | (values == 0)
            assert_array_equal(got[is_special], rounded[is_special], err_msg=name)
            assert_array_equal(np.signbit(got[values == 0]), np.signbit(rounded[values == 0]), name)
            ulps = abs(got - values) / np.spacing(abs(rounded))
            assert ulps[~is_special].max() <= 4, name


@pytest.mark.parametrize(("dtype", "lanes"), [("complex64", 8), ("complex128", 4)])
def test_the_complex_exponential_of_a_vector(dtype, lanes):
    plain = typed(LINE, "y[i] = exp(x[i])", x=dtype)
    special = [complex(np.inf, 0), complex(1, -0.0), complex(-np.inf, 2), complex(0, np.nan), 1e6j]
    x = np.append(special, numbers(22, dtype=dtype) / 3).astype(dtype)
    actual, expected = in_vectors(plain, lanes)(x=x)[1]["y"], plain(x=x)[1]["y"]
    for part in np.real, np.imag:
        np.testing.assert_allclose(part(actual), part(expected), rtol=10 * np.finfo(dtype).eps)
    assert np.signbit(actual[1].imag)


@pytest.mark.parametrize(("dtype", "lanes"), [("float32", 3), ("float64", 8), ("complex64", 4)])
def test_a_costly_value_is_a_vector_wherever_it_is_stored(device, dtype, lanes):
    plain = typed(LINE, "y[i, 1] = x[i]/4\nz[n - 1 - i] = (x[i] + x[(i + 1) % n])/2", x=dtype)
    assert_same_results(plain, in_vectors(plain, lanes), device, x=numbers(19, dtype=dtype))


def test_lanes_whose_places_are_data_store_in_turn():
    knl = lp.make_kernel(LINE, "y[k[i]] = y[k[i]]/2", [lp.GlobalArg("y", np.float32, shape=2), ...])
    y = in_vectors(knl, 4)(k=np.zeros(8, np.int32), y=np.full(2, 256, np.float32))[1][0]
    assert_array_equal(y, [1, 256])


def test_adjacent_lanes_between_edges_are_one_load():
    plain = typed(LINE, "y[i] = x[(i + 1) % n] + x[max(i - 1, 0)]", x="float32")
    assert c_code(in_vectors(plain, 4)).count("*(float4 *) (x + ") == 2
