"""Every operator and function, for every type, on every device, against numpy.

Each test is one kernel with a statement for each expression, run on all pairs of edge values.
"""

from __future__ import annotations

import itertools
import math
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pytest

import warpwright as lp
from warpwright.types import vector_dtype

Cases = Mapping[str, Callable[..., Any]]

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float32", "float64"]
COMPLEX = ["complex64", "complex128"]
LANES = 4


def edge_values(dtype: str) -> list[Any]:
    kind = np.dtype(dtype).kind
    if kind == "b":
        return [False, True]
    if kind == "c":
        return [0, 1, -4, 1j, -2j, 0.3 + 0.4j, -1.5 + 2j, -3 - 0.5j, 2 - 7j, 2, -1e-3 + 1e-3j]
    if kind == "f":
        ordinary = [0.1, 0.5, -0.5, 1, -1, 1.5, 2, 2.5, -2.5, -3, 7.25, 30, 1e-20, -1e20]
        return [0.0, -0.0, *ordinary, math.inf, -math.inf, math.nan]
    info = np.iinfo(dtype)
    values = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 100, info.max - 1, info.max]
    return values + ([-1, -2, -7, info.min + 1, info.min] if info.min else [])


def pairs(first: str, second: str) -> dict[str, Any]:
    """All pairs of edge values, in rows of a vector's length."""
    a, b = zip(*itertools.product(edge_values(first), edge_values(second)), strict=True)
    shape = (-(-len(a) // LANES), LANES)
    return {"a": np.resize(np.array(a, first), shape), "b": np.resize(np.array(b, second), shape)}


def check(device: str, cases: Cases, inputs: dict[str, Any], layout: str = "lanes") -> None:
    """A row is run by `lanes` of a group, by a `vec` loop, or is one vector `element`."""
    at, shape = ("i", ("n",)) if layout == "element" else ("i, v", ("n", LANES))
    if layout == "element":
        passed = {
            name: rows.view(vector_dtype(rows.dtype, LANES))[:, 0] for name, rows in inputs.items()
        }
    else:
        passed = inputs
    results = [f"y{number}" for number in range(len(cases))]
    lines = [f"{result}[{at}] = {text}" for result, text in zip(results, cases, strict=True)]
    rules = [f"{name.upper()} := {name}[{at}]" for name in inputs]
    knl = lp.make_kernel(
        f"{{[i, v]: 0 <= i < n and 0 <= v < {LANES}}}",
        lines + rules,
        [*(lp.GlobalArg(name, array.dtype, shape=shape) for name, array in passed.items()), ...],
    )
    if layout == "vec":
        knl = lp.tag_inames(lp.tag_array_axes(knl, [*inputs, *results], "c,vec"), "v:vec")
    elif layout == "lanes":
        knl = lp.tag_inames(knl, "i:g.0, v:l.0")
    outputs = lp.set_options(knl, return_dict=True).executor(device)(**passed)[1]
    for result, (text, reference) in zip(results, cases.items(), strict=True):
        got = outputs[result]
        if layout == "element":
            got = got.view(got.dtype[0]).reshape(-1, LANES)
        with np.errstate(all="ignore"):
            want = np.asarray(reference(*inputs.values()))
        compare(text, got, want, inputs)


def compare(text: str, got: Any, want: Any, inputs: dict[str, Any]) -> None:
    assert got.dtype == want.dtype, text
    if want.dtype.kind in "fc":
        limits = np.finfo(want.dtype)
        # A complex result is exact relative to its size only, and its infinities have no parts.
        slack = 200 * limits.eps if want.dtype.kind == "c" else limits.tiny
        right = np.isclose(got, want, rtol=200 * limits.eps, atol=slack, equal_nan=True)
        right |= (want.dtype.kind == "c") & ~np.isfinite(got) & ~np.isfinite(want)
    else:
        right = got == want
    wrong = [
        (*(x[at] for x in inputs.values()), got[at], want[at])
        for at in zip(*np.where(~right), strict=True)
    ]
    assert not wrong, f"{text}: (operands, got, want) = {wrong[:4]}"


def of_first(function: Callable[[Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: function(a)


def in_double(function: Callable[[float], float], fault: Callable[[float], float]) -> Any:
    """A function that numpy lacks. `fault` gives C's value where Python raises."""

    def one(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return fault(x)

    return lambda a, b: np.vectorize(one)(a.astype(float)).astype(a.dtype)


def integer_power(a: Any, b: Any) -> Any:
    """numpy's, but for negative exponents, which it refuses and we truncate."""
    return np.where(b < 0, np.where((a == 1) | (a == -1), a ** (b & 1), 0), a ** np.maximum(b, 0))


EQUALITY: Cases = {
    "A == B": np.equal,
    "A != B": np.not_equal,
    "A and B": np.logical_and,
    "A or not B": lambda a, b: np.logical_or(a, np.logical_not(b)),
    "A if B else B": lambda a, b: np.where(b, a, b),
}
ORDER: Cases = {
    "A < B": np.less,
    "A <= B": np.less_equal,
    "A > B": np.greater,
    "A >= B": np.greater_equal,
}
RING: Cases = {
    "A + B": np.add,
    "A*B": np.multiply,
    "A*B*A + B": lambda a, b: a * b * a + b,
    "conj(A)": of_first(np.conj),
    "real(A)": of_first(np.real),
    "imag(A)": of_first(np.imag),
    "abs(A)": of_first(np.abs),
}
REAL: Cases = {
    "A // B": np.floor_divide,
    "A % B": np.remainder,
    "(A + B) // B": lambda a, b: (a + b) // b,
    "min(A, B)": np.minimum,
    "max(A, B)": np.maximum,
    "clamp(A, B, abs(B))": lambda a, b: np.minimum(np.maximum(a, b), np.abs(b)),
    "sign(A)": of_first(np.sign),
}
BITS: Cases = {
    "A & B": np.bitwise_and,
    "A | B": np.bitwise_or,
    "A ^ B": np.bitwise_xor,
    "~A": of_first(np.invert),
}
WHOLE: Cases = {
    "A << B": np.left_shift,
    "A >> B": np.right_shift,
    "A**B": integer_power,
    "A / B": lambda a, b: a.astype(float) / b,
    "sqrt(A)": lambda a, b: np.sqrt(a.astype(float)),
}
ANALYTIC: Cases = {
    "A - B": np.subtract,
    "-A": of_first(np.negative),
    "A / B": np.divide,
    "A**B": np.power,
    "(A + B)**3": lambda a, b: (a + b) * (a + b) * (a + b),
    **{
        f"{name}(A)": of_first(getattr(np, name))
        for name in ["sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
    },
}
TESTS: Cases = {
    f"{name}(A / B)": lambda a, b, name=name: getattr(np, name)(a / b)
    for name in ("isnan", "isinf", "isfinite")
}
FLOAT: Cases = {
    **{
        f"{name}(A)": of_first(getattr(np, name))
        for name in [
            "cbrt",
            "exp2",
            "expm1",
            "log2",
            "log10",
            "log1p",
            "floor",
            "ceil",
            "trunc",
            "rint",
            "fabs",
        ]
    },
    **{
        f"a{name}(A)": of_first(getattr(np, f"arc{name}"))
        for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
    },
    **{
        f"{name}(A, B)": getattr(np, name)
        for name in ["hypot", "copysign", "fmod", "fmin", "fmax", "nextafter"]
    },
    "atan2(A, B)": np.arctan2,
    "rsqrt(A)": lambda a, b: 1 / np.sqrt(a),
    "exp10(A)": lambda a, b: 10**a,
    "round(A)": lambda a, b: np.copysign(np.floor(np.abs(a) + 0.5), a),
    "fdim(A, B)": lambda a, b: np.where(a <= b, 0, a - b),
    "fma(A, 2, B)": lambda a, b: a * 2 + b,
    "erf(A)": in_double(math.erf, float),
    "erfc(A)": in_double(math.erfc, float),
    "lgamma(A)": in_double(math.lgamma, lambda x: math.inf),
    "tgamma(A)": in_double(
        math.gamma, lambda x: math.copysign(math.inf, x) if x == 0 else math.nan
    ),
}


def with_literals(dtype: str) -> Cases:
    """Constants take other code than variables. They are `int32`, as a minus sign is."""
    wide = dtype if dtype == "uint64" else np.promote_types(dtype, "int32")
    texts = [
        "A // 4",
        "A % 4",
        "A // 7",
        "A % 7",
        "A >> 3",
        "A << 3",
        "A - B",
        "-A",
        "A**3",
        "A - 5*B",
    ]
    if dtype != "uint64":
        texts += ["A // -3", "A % -3", "A << 70"]
    return {
        text: lambda a, b, text=text: eval(text, {"A": a.astype(wide), "B": b.astype(wide)})
        for text in texts
    }


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(device: str, dtype: str) -> None:
    cases = {**EQUALITY, **ORDER, **RING, **REAL, **BITS, **WHOLE, **with_literals(dtype)}
    check(device, cases, pairs(dtype, dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats(device: str, dtype: str) -> None:
    check(
        device,
        {**EQUALITY, **ORDER, **RING, **REAL, **ANALYTIC, **TESTS, **FLOAT},
        pairs(dtype, dtype),
    )


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_numbers(device: str, dtype: str) -> None:
    check(device, {**EQUALITY, **RING, **ANALYTIC, **TESTS}, pairs(dtype, dtype))


def test_truth_values(device: str) -> None:
    check(device, {**EQUALITY, **ORDER, **BITS}, pairs("bool", "bool"))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint64", "float32", "float64"])
def test_vector_types(device: str, dtype: str) -> None:
    own = {**ANALYTIC, **FLOAT} if dtype in FLOATS else {**BITS, **WHOLE}
    check(device, {**RING, **REAL, **own}, pairs(dtype, dtype), "element")


def test_vector_loops(device: str) -> None:
    check(device, {**ORDER, **RING, **REAL, **ANALYTIC}, pairs("float32", "float32"), "vec")


def test_all_pairs_of_types_promote_as_in_numpy(device: str) -> None:
    types = ["bool", *INTEGERS, *FLOATS, *COMPLEX]
    inputs = {
        f"x{name}": np.resize(np.array(edge_values(name), name), (5, LANES)) for name in types
    }

    def case(first: int, second: int) -> tuple[str, Callable[..., Any]]:
        common = np.promote_types(types[first], types[second])
        if (types[first], types[second]) == ("int32", "float32"):
            common = np.dtype("float32")
        text = f"X{types[first].upper()} + X{types[second].upper()}"
        return text, lambda *arrays: arrays[first].astype(common) + arrays[second].astype(common)

    check(
        device, dict(itertools.starmap(case, itertools.combinations(range(len(types)), 2))), inputs
    )


def test_long_and_deep_expressions_keep_their_order(device: str) -> None:
    inputs = {
        "a": np.array([[1e8, 1, 0, -3]], "float32"),
        "b": np.array([[1, 1j, 2, -1]], "complex64"),
    }
    cases: Cases = {
        " + ".join(["A"] + ["1"] * 600): lambda a, b: np.where(a == 1e8, a, a + 600),
        "abs(" * 40 + "A" + ")" * 40: of_first(np.abs),
        " + ".join(["B"] * 60): lambda a, b: 60 * b,
    }
    check(device, cases, inputs)


def test_a_zero_divisor_does_not_end_a_process_without_opencl(device: str) -> None:
    """PoCL installs a handler that skips a failed division, so this needs a process of its own."""
    program = f"""
import numpy as np, warpwright as lp
knl = lp.make_kernel("{{[i]: 0 <= i < 3}}", "y[i] = a[i] // b[i] + a[i] % b[i]")
run = lp.tag_inames(knl, "i:l.0").executor({device!r})
print(run(a=np.array([7, -2**31, 7], np.int32), b=np.array([0, -1, 2], np.int32))[1][0].tolist())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == str([0, -(2**31), 4]), done.stderr
