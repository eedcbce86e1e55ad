"""The BLAS at sizes for which a GPU has other kernels, and which only a GPU computes quickly."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from warpwright import blas

TYPES = ["float32", "float64", "complex64", "complex128"]


@pytest.fixture
def cupy() -> Any:
    module = pytest.importorskip("cupy")
    if not module.cuda.is_available():
        pytest.skip("cupy finds no GPU")
    return module


def whole_numbers(dtype: str, *shape: int) -> Any:
    """Small enough that every order of summing gives the same result."""
    real, imaginary = np.random.default_rng(sum(shape)).integers(-1, 2, (2, *shape), np.int8)
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


@pytest.mark.parametrize("first", [0, 1], ids=["aligned", "shifted"])
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "sizes",
    [
        (903, 877, 801),
        (1000, 700, 50),
        (401, 403, 99),
        (1100, 7, 1030),
        (9, 5, 20_001),
        (9, 5, 140_001),
        (20_001, 9, 5),
    ],
)
def test_products_of_parts_of_matrices(cupy: Any, dtype: str, sizes: Any, first: int) -> None:
    m, n, k = sizes
    shapes = [(m, k), (k, n), (m, n)]
    wholes = [whole_numbers(dtype, rows, columns // 4 * 4 + 8) for rows, columns in shapes]
    parts = [np.s_[:, first : first + columns] for _, columns in shapes]
    on_gpu = [cupy.asarray(whole) for whole in wholes]
    blas.gemm(*(x[part] for x, part in zip(on_gpu, parts, strict=True)), alpha=2, beta=-1)
    a, b, c = (x[part] for x, part in zip(wholes, parts, strict=True))
    c[:] = 2 * a @ b - c
    assert_array_equal(on_gpu[2].get(), wholes[2])


@pytest.mark.parametrize("lower", [False, True])
def test_single_complex_as_real(cupy: Any, lower: bool) -> None:
    a, c = whole_numbers("complex64", 1301, 201), whole_numbers("complex64", 1301, 1301)
    alpha, beta, square = 2 - 1j, 1 + 1j, a @ a.conj().T
    found = blas.gemm(*map(cupy.asarray, (a, a, c)), alpha=alpha, beta=beta, transb="c")
    assert_array_equal(found.get(), alpha * square + beta * c)
    stored = np.tri(1301, dtype=bool) if lower else np.tri(1301, dtype=bool).T
    found = blas.syrk(cupy.asarray(a), cupy.asarray(c), alpha=alpha, beta=beta, lower=lower)
    assert_array_equal(found.get(), np.where(stored, alpha * a @ a.T + beta * c, c))
    found = blas.herk(cupy.asarray(a), cupy.asarray(c), alpha=2, beta=-1, lower=lower)
    np.fill_diagonal(c, c.diagonal().real)
    assert_array_equal(found.get(), np.where(stored, 2 * square - c, c))


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
def test_a_large_symmetric_matrix_and_a_vector(cupy: Any, dtype: str, lower: bool) -> None:
    half, (x, y) = whole_numbers(dtype, 2601, 2601), whole_numbers(dtype, 2, 2601)
    a, stored = half + half.conj().T, np.tri(2601, dtype=bool)
    given = np.where(stored if lower else stored.T, a, np.nan).astype(dtype)
    multiply = blas.hemv if "complex" in dtype else blas.symv
    found = multiply(*map(cupy.asarray, (given, x, y)), alpha=2, beta=-1, lower=lower)
    assert_array_equal(found.get(), 2 * (a @ x) - y)


def test_sides_that_are_too_long_for_one_launch(cupy: Any) -> None:
    long, small = whole_numbers("float32", 1_100_001, 33), whole_numbers("float32", 33, 33)
    on_gpu = cupy.asarray(long)
    assert_array_equal(blas.gemm(on_gpu, cupy.asarray(small)).get(), long @ small)
    assert_array_equal(blas.gemm(cupy.asarray(small), on_gpu, transb="t").get(), small @ long.T)
    for copies in (1, 6):
        square = cupy.ones((33 * copies,) * 2, "float32")
        found = blas.syrk(cupy.tile(on_gpu, copies), square, beta=2, trans="t")
        gram = np.tile(long.T @ long, (copies, copies))
        assert_array_equal(np.triu(found.get()), np.triu(gram + 2))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("vectors", [1, 201, 1003])
@pytest.mark.parametrize("dtype", TYPES)
def test_solves(cupy: Any, dtype: str, vectors: int, side: str) -> None:
    a = np.tril(whole_numbers(dtype, 601, 601)) / 256 + np.eye(601, dtype=dtype)
    x = whole_numbers(dtype, *(601, vectors)[:: 1 if side == "left" else -1])
    b = a @ x if side == "left" else x @ a
    found = blas.trsm(cupy.asarray(a), cupy.asarray(b), alpha=2, side=side, lower=True)
    assert_allclose(found.get(), 2 * x, atol=100 * np.finfo(dtype).eps)
