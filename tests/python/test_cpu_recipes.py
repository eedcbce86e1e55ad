"""The CPU recipes: each is chosen for its form, and is right at other sizes than the typical."""

from __future__ import annotations

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp

PLANE = "{[i, j]: 0 <= i < m and 0 <= j < n}"
PRODUCT = "{[i, j, k]: 0 <= i < m and 0 <= j < n and 0 <= k < p}"
LARGE = {"m": 2000, "n": 2000, "p": 2000}
# The bytes of a vector, and the number of vector registers.
AVX512, AVX2, NEON = (64, 32), (32, 16), (16, 32)


def machine(vectors=AVX512, threads=2, device="cpu"):
    described = json.loads(lp.Machine.of(device).json)
    described["compute_units"] = threads
    described["hardware"] |= {
        "vector_bytes": vectors[0],
        "vector_registers": vectors[1],
        "cache_bytes": [32 << 10, 512 << 10, 8 << 20],
    }
    return lp.Machine(json.dumps(described))


def numbers(*shape, dtype="float32"):
    """Small whole numbers, so that every order of summing gives the same result."""
    parts = np.random.default_rng(shape).integers(-4, 5, (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def run(domain, body, typical, arrays, words, *, on=None, device="cpu", **options):
    """The output `z` under the best candidate, whose title and reason must hold the `words`."""
    knl = lp.set_options(lp.make_kernel(domain, body), return_dict=True)
    knl = lp.add_dtypes(knl, {name: array.dtype for name, array in arrays.items()})
    on = on or machine(device=device)
    title, reason, best = lp.schedule_candidates(knl, on, typical, **options)[0]
    assert all(word in f"{title} {reason}" for word in words), (title, reason)
    return best.executor(device)(**arrays)[1]["z"]


@pytest.mark.parametrize(
    ("vectors", "dtype", "left", "right", "block"),
    [
        (AVX512, "float32", "a[i, k]", "b[k, j]", "6 by 64"),
        (AVX512, "complex64", "conj(a[k, i])", "b[j, k]", "4 by 32"),
        (AVX2, "float64", "a[k, i]", "b[k, j]", "6 by 8"),
        (NEON, "float32", "a[i, k]", "b[j, k]", "5 by 16"),
        (NEON, "complex128", "a[i, k]", "b[k, j]", "4 by 4"),
    ],
)
def test_a_product_takes_its_block_from_the_machine(vectors, dtype, left, right, block):
    a, b, z = (
        numbers(23, 700, dtype=dtype),
        numbers(700, 83, dtype=dtype),
        numbers(23, 83, dtype=dtype),
    )
    expected = 2 * ((a.conj() if "conj" in left else a) @ b) - z
    arrays = {
        "a": a if "i, k" in left else a.T.copy(),
        "b": b if "k, j" in right else b.T.copy(),
        "z": z,
    }
    body = f"z[i, j] = 2*sum(k, {left}*{right}) - z[i, j]"
    assert_array_equal(run(PRODUCT, body, LARGE, arrays, [block], on=machine(vectors)), expected)


@pytest.mark.parametrize(
    ("typical", "right", "words"),
    [
        ({"m": 12, "n": 20, "p": 30}, "b[k, j]", ["contraction", "in place"]),
        ({"m": 32, "n": 32, "p": 1 << 16}, "b[k, j]", ["contraction", "each group sums"]),
        ({"m": 2000, "n": 4, "p": 2000}, "b[j, k]", ["reduction", "share their loads"]),
    ],
)
def test_small_and_skinny_products(typical, right, words):
    a, b = numbers(13, 4500), numbers(4500, 37)
    arrays = {"a": a, "b": b if "k, j" in right else b.T.copy()}
    assert_array_equal(
        run(PRODUCT, f"z[i, j] = sum(k, a[i, k]*{right})", typical, arrays, words), a @ b
    )


def test_the_loops_of_one_operand_join_into_its_rows():
    domain = "{[e, i, j, k]: 0 <= e < n and 0 <= i < 3 and 0 <= j, k < 8}"
    body, arrays = (
        "z[e, i, j] = sum(k, a[e, i, k]*b[k, j])",
        {"a": numbers(7, 3, 8), "b": numbers(8, 8)},
    )
    actual = run(domain, body, {"n": 10}, arrays, ["a group takes 32 by 8"], on=machine(threads=1))
    assert_array_equal(actual, arrays["a"] @ arrays["b"])


@pytest.mark.parametrize("n", [3, 12, 19])
def test_a_batch_of_small_products_keeps_its_sums_in_registers(n):
    domain = f"{{[e, i, j, k]: 0 <= e < count and 0 <= i, j, k < {n}}}"
    body = "z[e, i, j] = sum(k, a[e, i, k]*b[e, k, j])"
    a = numbers(5, n, n)
    assert_array_equal(run(domain, body, {"count": 9999}, {"a": a, "b": a}, ["batched"]), a @ a)
    knl = lp.auto_schedule(lp.make_kernel(domain, body), machine(), {"a": a, "b": a})
    assert "acc[" not in lp.generate_code_v2(knl.copy(target=lp.CTarget())).device_code()


@pytest.mark.parametrize(
    ("body", "reference", "words"),
    [
        ("z[i, j] = 2*a[i, j] + x[j]", lambda a, x: 2 * a + x, ["elementwise"]),
        ("z[j, i] = a[i, j] + x[j]", lambda a, x: (a + x).T, ["transpose"]),
        (
            "z[i] = sum(j, a[i, j]*x[j])",
            lambda a, x: a @ x,
            ["partial results", "share their loads"],
        ),
        (
            "z[j] = x[j] + max(i, a[i, j])",
            lambda a, x: x + a.max(axis=0),
            ["reduction", "at a time"],
        ),
        ("z[0] = sum((i, j), a[i, j]*x[j])", lambda a, x: [(a @ x).sum()], ["each group reduces"]),
    ],
)
@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_sweeps_over_a_plane(body, reference, words, device):
    arrays = {"a": numbers(151, 83), "x": numbers(83)}
    actual = run(PLANE, body, {"m": 2000, "n": 2000}, arrays, words, device=device)
    assert_array_equal(actual, reference(**arrays))


def test_a_product_runs_on_opencl():
    a, b = numbers(23, 400), numbers(400, 83)
    body = "z[i, j] = sum(k, a[i, k]*b[k, j])"
    assert_array_equal(
        run(PRODUCT, body, LARGE, {"a": a, "b": b}, ["copied"], device="opencl"), a @ b
    )


def test_each_loop_of_a_softmax_is_a_vector():
    body = """
        <> top = max(j, x[i, j])
        <> total = sum(k, exp(x[i, k] - top))
        z[i, l] = exp(x[i, l] - top) / total
    """
    x, words = numbers(7, 203), ["j in", "k in", "l in"]
    actual = run("{[i, j, k, l]: 0 <= i < m and 0 <= j, k, l < n}", body, {}, {"x": x}, words)
    assert_allclose(actual, np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)


def test_rows_of_a_convolution_share_their_window():
    domain = "{[i, j, p, q]: 0 <= i < m and 0 <= j < n and 0 <= p < 3 and 0 <= q < 2}"
    body, x, w = "z[i, j] = sum((p, q), w[p, q]*x[i + p, j + q])", numbers(17, 71), numbers(3, 2)
    expected = sum(w[p, q] * x[p : p + 15, q : q + 70] for p in range(3) for q in range(2))
    assert_array_equal(run(domain, body, {}, {"x": x, "w": w}, ["overlapping"]), expected)


def test_the_planes_of_a_stencil_are_cut_into_bands():
    domain = "{[i, j, k]: 1 <= i, j, k <= n}"
    body = "z[i-1, j-1, k-1] = u[i-1, j, k] + u[i+1, j, k] + u[i, j-1, k] + u[i, j+1, k+1]"
    u = numbers(41, 41, 41)
    expected = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 2:]
    assert_array_equal(run(domain, body, {"n": 1000}, {"u": u}, ["stencil", "bands"]), expected)


@pytest.mark.parametrize(("n", "words"), [(100, []), (1 << 20, ["launches from the host"])])
def test_a_time_loop_launches_only_long_sweeps(n, words):
    body = """
        for t
            old[i] = z[i]                  {id=keep, dep=*}
            z[j] = old[j - 1] - old[j + 1] {dep=keep}
        end
    """
    domains = ["{[t]: 0 <= t < 3}", "{[i]: 0 <= i < n}", "{[j]: 1 <= j < n - 1}"]
    expected = numbers(53)
    arrays = {"z": expected.copy(), "old": expected.copy()}
    for _ in range(3):
        expected[1:-1] = expected[:-2] - expected[2:]
    assert_array_equal(run(domains, body, {"n": n}, arrays, ["j in vectors", *words]), expected)


@pytest.mark.parametrize(
    ("domain", "body"),
    [
        (PLANE, "z[0] = sum((i, j), a[i, j]*b[j, i])"),
        (PLANE, "z[j] = sum(i, a[i, j]*b[0, i])"),
        (PRODUCT, "z[i, j] = sum(k, a[i, k]*b[k, j])"),
    ],
)
def test_the_number_of_threads_does_not_change_a_bit(domain, body):
    a = np.random.default_rng(0).normal(size=(900, 900)).astype(np.float32)
    arrays = {"a": a, "b": a[:1] if "b[0" in body else a}
    one, many = (run(domain, body, arrays, arrays, [], on=machine(threads=n)) for n in (1, 24))
    assert_array_equal(one, many)
