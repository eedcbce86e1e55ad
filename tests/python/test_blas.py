"""`warpwright.blas` beside numpy, on the arrays of each package and in each layout."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp
from warpwright import blas

M, N, K = 5, 7, 3
RANDOM = np.random.default_rng(0)
OPS = {"n": lambda a: a, "t": lambda a: a.T, "c": lambda a: a.conj().T}


class Arrays:
    """Makes the arrays of one package and type."""

    def __init__(self, package: str, dtype: str, request: pytest.FixtureRequest) -> None:
        self.package, self.dtype, self.is_complex = package, np.dtype(dtype), "complex" in dtype
        self.alpha = 0.5 - 2j if self.is_complex else -1.5
        self.module = pytest.importorskip(package)
        if package == "pyopencl.array":
            self.queue = request.getfixturevalue("queue")
        elif package != "numpy" and not self.module.cuda.is_available():
            pytest.skip(f"{package} finds no GPU")

    def random(self, *shape: int) -> Any:
        imaginary = 1j * RANDOM.uniform(-1, 1, shape) if self.is_complex else 0
        return (RANDOM.uniform(-1, 1, shape) + imaginary).astype(self.dtype)

    def put(self, array: Any, layout: str = "rows") -> Any:
        """A matrix lies by `rows`, by `columns` with gaps between them, or all `spread`."""
        array = np.asarray(array)
        if layout == "columns" and array.ndim == 2:
            return self.put(np.pad(array.T, [(0, 0), (1, 1)]))[:, 1:-1].T
        if layout != "rows":
            return self.put(array.repeat(2, -1))[..., ::2]
        if self.package == "pyopencl.array":
            return self.module.to_device(self.queue, array.copy("C"))
        on_gpu = {"device": "cuda"} if self.package == "torch" else {}
        return self.module.asarray(array.copy("C"), **on_gpu)

    def get(self, array: Any) -> Any:
        if self.package == "pyopencl.array":
            # pyopencl fetches only contiguous arrays.
            array.finish()
            whole = np.empty(array.base_data.size, np.uint8)
            pytest.importorskip("pyopencl").enqueue_copy(self.queue, whole, array.base_data)
            return np.ndarray(array.shape, array.dtype, whole, array.offset, array.strides)
        return {
            "numpy": lambda: array,
            "torch": lambda: array.cpu().numpy(),
            "cupy": lambda: array.get(),
        }[self.package]()

    def check(self, array: Any, right: Any) -> None:
        tolerance = 200 * np.finfo(self.dtype).eps
        assert self.get(array).shape == np.shape(right)
        assert_allclose(self.get(array), right, rtol=tolerance, atol=tolerance)


@pytest.fixture(params=product(["numpy", "torch", "cupy"], ["float64", "complex64"]), ids="-".join)
def arrays(request: pytest.FixtureRequest) -> Arrays:
    return Arrays(*request.param, request)


def triangle(a: Any, lower: bool) -> Any:
    return np.tril(a) if lower else np.triu(a)


def band(a: Any, kl: int, ku: int) -> Any:
    stored = np.full((kl + ku + 1, a.shape[1]), np.nan, a.dtype)
    for i, j in np.ndindex(*a.shape):
        if -ku <= i - j <= kl:
            stored[ku + i - j, j] = a[i, j]
    return stored


def packed(a: Any, lower: bool) -> Any:
    return a.T[triangle(np.ones(a.shape, bool), lower).T]


def test_level_1(arrays: Arrays) -> None:
    x, y, put, check = arrays.random(N), arrays.random(N), arrays.put, arrays.check
    magnitudes = abs(x.real) + abs(x.imag)
    check(blas.scal(arrays.alpha, put(x, "spread")), arrays.alpha * x)
    check(blas.scal(2, put(x)), 2 * x)
    check(blas.axpy(arrays.alpha, put(x), put(y, "spread")), arrays.alpha * x + y)
    check(blas.copy(put(x, "spread")), x)
    check(blas.dot(put(x), put(y, "spread")), x @ y)
    check(blas.dotc(put(x), put(y)), x.conj() @ y)
    check(blas.nrm2(put(x)), np.linalg.norm(x))
    check(blas.asum(put(x)), magnitudes.sum())
    check(blas.iamax(put(x)), magnitudes.argmax())
    pair = put(np.stack([x, y], 1))
    blas.swap(pair[:, 0], pair[:, 1])
    blas.rot(pair[:, 0], pair[:, 1], 0.6, 0.8)
    check(pair, np.stack([0.6 * y + 0.8 * x, 0.6 * x - 0.8 * y], 1))
    a, b, s = (put(np.array([it], arrays.dtype)) for it in [3, 4, 0])
    blas.rotg(a, b, c := put(np.zeros(1, x.real.dtype)), s)
    for ours, right in [(a, 5), (c, 0.6), (s, 0.8)]:
        check(ours, [right])


def test_the_routines_on_real_numbers_alone() -> None:
    cancelling, ones = np.float32([1e8, 1, -1e8]), np.ones(3, np.float32)
    assert blas.dsdot(cancelling, ones) == 1 and blas.sdsdot(2, cancelling, ones) == 3
    numbers, param = np.array([1.0, 1, 4, 3]), np.zeros(5)
    x, y = numbers[2:3].copy(), numbers[3:].copy()
    blas.rotmg(*numbers[:, None], param)
    blas.rotm(x, y, param)
    assert_allclose([numbers[0] * x[0] ** 2, y[0]], [25, 0], atol=1e-14)


@pytest.mark.parametrize("layout", ["rows", "columns", "spread"])
def test_general_matrices_and_vectors(arrays: Arrays, layout: str) -> None:
    a, put, check, alpha = arrays.random(M, N), arrays.put, arrays.check, arrays.alpha
    banded = np.triu(np.tril(a, 1), -2)
    for trans, op in OPS.items():
        y, x = (arrays.random(length) for length in op(a).shape)
        options = {"alpha": alpha, "beta": 2, "trans": trans}
        check(blas.gemv(put(a, layout), put(x), put(y), **options), alpha * op(a) @ x + 2 * y)
        ours = blas.gbmv(put(band(a, 2, 1), layout), put(x), m=M, kl=2, ku=1, trans=trans)
        check(ours, op(banded) @ x)
    if layout != "spread":
        check(blas.ger(put(x), put(y), put(a, layout), alpha=alpha), a + alpha * np.outer(x, y))
        check(blas.gerc(put(x), put(y), put(a, layout)), a + np.outer(x, y.conj()))


@pytest.mark.parametrize(("layout", "lower"), [("rows", True), ("columns", False)])
def test_triangles_and_vectors(arrays: Arrays, layout: str, lower: bool) -> None:
    put, check, x, y = arrays.put, arrays.check, arrays.random(N), arrays.random(N)
    a = np.triu(np.tril(arrays.random(N, N), K), -K)
    a = a + a.conj().T + 8 * np.eye(N, dtype=a.dtype)
    half, widths = triangle(a, lower), (K, 0) if lower else (0, K)
    forms = [put(half, layout), put(band(a, *widths), layout), put(packed(a, lower))]
    products = [(blas.hemv, blas.hbmv, blas.hpmv), (blas.symv, blas.sbmv, blas.spmv)]
    for routines in products[: 2 - arrays.is_complex]:
        for routine, form in zip(routines, forms, strict=True):
            check(routine(form, put(x), put(y), beta=2, lower=lower), a @ x + 2 * y)
    for routine, form in zip([blas.trmv, blas.tbmv, blas.tpmv], forms, strict=True):
        check(routine(form, put(x), lower=lower, unit=True), (half - np.diag(a.diagonal() - 1)) @ x)
    for routine, form in zip([blas.trsv, blas.tbsv, blas.tpsv], forms, strict=True):
        check(routine(form, put(x), lower=lower, trans="c"), np.linalg.solve(half.conj().T, x))
    once, twice = a + 2 * np.outer(x, x.conj()), a + np.outer(x, y.conj()) + np.outer(y, x.conj())
    updates = [
        (blas.her, blas.hpr, blas.her2, blas.hpr2),
        (blas.syr, blas.spr, blas.syr2, blas.spr2),
    ]
    for full, pack, full2, pack2 in updates[: 2 - arrays.is_complex]:
        check(full(put(x), put(half, layout), alpha=2, lower=lower), triangle(once, lower))
        check(pack(put(x), put(packed(a, lower)), alpha=2, lower=lower), packed(once, lower))
        check(full2(put(x), put(y), put(half, layout), lower=lower), triangle(twice, lower))
        check(pack2(put(x), put(y), put(packed(a, lower)), lower=lower), packed(twice, lower))


LAYOUTS = list(product(["rows", "columns", "spread"], ["rows", "columns"], ["rows", "columns"]))


def test_products_in_mixed_layouts(arrays: Arrays) -> None:
    put, check, alpha, c = arrays.put, arrays.check, arrays.alpha, arrays.random(M, N)
    for (of_a, of_b, of_c), (transa, transb) in product(LAYOUTS, ["nn", "tc", "cn"]):
        a, b = OPS[transa](arrays.random(M, K)), OPS[transb](arrays.random(K, N))
        options = {"alpha": alpha, "beta": 2, "transa": transa, "transb": transb}
        ours = blas.gemm(put(a, of_a), put(b, of_b), put(c, of_c), **options)
        check(ours, alpha * OPS[transa](a) @ OPS[transb](b) + 2 * c)
    batch, b = arrays.random(4, M, K), arrays.random(K, N)
    check(blas.gemm(put(batch), put(b, "columns")), batch @ b)
    check(blas.gemm(put(batch, "spread"), put(batch), transb="t"), batch @ batch.swapaxes(1, 2))


def test_triangles_and_matrices_in_mixed_layouts(arrays: Arrays) -> None:
    put, check, alpha = arrays.put, arrays.check, arrays.alpha
    half = np.tril(arrays.random(N, N), -1) + 3 * np.eye(N, dtype=arrays.dtype)
    b, d, strict = arrays.random(N, K), arrays.random(N, K), np.tril(half, -1)
    for of_a, of_b, of_c in LAYOUTS:
        a, out = put(half, of_a), put(b.T, of_c)
        check(blas.symm(a, put(b.T, of_b), out, side="right", lower=True), b.T @ (half + strict.T))
        check(blas.hemm(a, put(b, of_b), lower=True), (half + strict.conj().T) @ b)
        ours = blas.trmm(a, put(b.T, of_c), alpha=alpha, side="right", lower=True)
        check(ours, alpha * b.T @ half)
        ours = blas.trsm(a, put(b, of_c), trans="c", lower=True)
        check(ours, np.linalg.solve(half.conj().T, b))
        for once, twice, op in [
            (blas.syrk, blas.syr2k, OPS["t"]),
            (blas.herk, blas.her2k, OPS["c"]),
        ]:
            ours = once(put(b, of_a), put(half, of_c), beta=2, lower=True)
            check(ours, np.tril(b @ op(b) + 2 * half))
            ours = twice(put(b, of_a), put(d, of_b), put(half.T, of_c))
            check(ours, np.triu(b @ op(d) + d @ op(b)))


def test_an_input_may_overlap_the_output(arrays: Arrays) -> None:
    a, x = arrays.random(N, N), arrays.random(N)
    same, vector = arrays.put(a), arrays.put(x)
    arrays.check(blas.gemm(same, same, same), a @ a)
    arrays.check(blas.copy(vector[:-1], vector[1:]), x[:-1])


def test_reversed_repeated_and_empty_arrays() -> None:
    x, ties = np.arange(1.0, 5), np.array([9.0, 1, 9, 2])
    repeated = np.broadcast_to(2.0, 4)
    assert blas.dot(x[::-1], x) == 20 and blas.dot(repeated, x) == 20 and blas.asum(x[::-1]) == 10
    assert blas.asum(repeated) == 8 and blas.iamax(ties[::-1]) == 1 and blas.iamax(x[:0]) == -1
    assert_array_equal(blas.scal(2, x.copy()[::-1]), [8, 6, 4, 2])
    assert_array_equal(blas.gemv(np.eye(4)[::-1], repeated + x), [6, 5, 4, 3])
    assert_array_equal(blas.gemv(np.eye(4), repeated), repeated)
    assert_array_equal(blas.gemv(np.empty((4, 0)), x[:0], x.copy(), beta=3), 3 * x)
    assert_array_equal(blas.gemm(np.empty((2, 0)), np.empty((0, 3))), np.zeros((2, 3)))
    assert blas.gemm(np.empty((0, 2, 2)), np.eye(2)).shape == (0, 2, 2) and blas.nrm2(x[:0]) == 0


def test_outputs_overlap_only_if_they_share_an_element() -> None:
    for first, second in product(product(range(4), [1, 2, 3, -2]), repeat=2):
        x = np.arange(16.0)
        views = [x[start :: abs(step)][:4][:: np.sign(step)] for start, step in (first, second)]
        before = [view.copy() for view in views]
        if set(before[0]) & set(before[1]):
            with pytest.raises(ValueError, match="overlaps another output"):
                blas.swap(*views)
        else:
            blas.swap(*views)
            assert_array_equal(views, before[::-1])


def test_refusals_leave_the_output_alone() -> None:
    a, x, z = np.ones((3, 3)), np.ones(3), np.ones(3, complex)
    refusals = {
        r"`x` has the shape \[2\], where \[3\]": lambda: blas.gemv(a, x[:2], x),
        r"`a` has the shape \[3\]": lambda: blas.gemm(x, a),
        r"`a` has the shape \[3\], where \[6\]": lambda: blas.spr(x.copy(), x),
        r"`c` has the shape \[3, 3\], where \[2, 3, 3\]": lambda: blas.gemm(
            np.ones((2, 3, 3)), a, a
        ),
        "`y` holds float64, where float32": lambda: blas.axpy(1, np.ones(3, "f4"), x),
        "takes arrays of float32": lambda: blas.scal(2, np.ones(3, int)),
        "takes no arrays of complex128": lambda: blas.symv(a.astype(complex), z),
        "`dscal` takes a real number": lambda: blas.scal(1j, x),
        "`zher` takes a real number": lambda: blas.her(z, a.astype(complex), alpha=1j),
        "`y` is read by this call": lambda: blas.gemv(a, x, beta=1),
        "`x` is read-only": lambda: blas.scal(2, np.broadcast_to(1.0, 3)),
        "`c` is an output whose strides": lambda: blas.gemm(a[:2, :2], a[:2, :2], a[::2, ::2]),
        "`transa` has a value": lambda: blas.herk(z[None], np.eye(3, dtype=complex), trans="t"),
        "not 'x'": lambda: blas.trmv(a, x, trans="x"),
        "not 'top'": lambda: blas.trmm(a, a, side="top"),
        "must not be negative": lambda: blas.gbmv(a, x, kl=-1, ku=3),
        "an array": lambda: blas.dot([1.0], [1.0]),
        "a number": lambda: blas.scal("2", x),
    }
    for message, call in refusals.items():
        with pytest.raises((TypeError, ValueError, lp.LoopyError), match=message):
            call()
    assert (a == 1).all() and (x == 1).all()


def test_opencl_arrays(request: pytest.FixtureRequest) -> None:
    """A sample, since each kernel takes OpenCL a second to build."""
    arrays = Arrays("pyopencl.array", "float32", request)
    test_level_1(arrays)
    a, b, put = arrays.random(M, N), arrays.random(N, K), arrays.put
    arrays.check(blas.gemm(put(a, "spread"), put(b)), a @ b)
    arrays.check(blas.gemv(put(a, "columns"), put(b)[:, 1]), a @ b[:, 1])
    arrays.check(blas.gbmv(put(band(a, M, N)), put(b[:, 0]), m=M, kl=M, ku=N), a @ b[:, 0])


def test_opencl_arrays_are_held_against_their_buffers(queue: Any) -> None:
    cl, arrays = pytest.importorskip("pyopencl"), pytest.importorskip("pyopencl.array")
    whole, n = arrays.to_device(queue, np.arange(5120, dtype="f4")), 4096

    def over(buffer: Any) -> Any:
        return arrays.Array(queue, n, "f4", data=buffer)

    early, late = (over(whole.base_data.get_sub_region(start, 4 * n)) for start in [0, 4096])
    assert_array_equal(blas.copy(early, late).get(), np.arange(n))
    refusals = {
        "does not start at a multiple": whole[1:-1].view("c8"),
        "does not fit in its buffer": over(cl.Buffer(queue.context, 0, 4 * n - 4)),
        "is read-only": over(cl.Buffer(queue.context, cl.mem_flags.READ_ONLY, 4 * n)),
    }
    for message, x in refusals.items():
        with pytest.raises(ValueError, match=message):
            blas.scal(2, x)


def test_opencl_arrays_keep_their_order_and_their_context(queue: Any) -> None:
    cl, to_device = pytest.importorskip("pyopencl"), pytest.importorskip("pyopencl.array").to_device
    x, y = (to_device(queue, np.ones(N, np.float32)) for _ in range(2))
    x.add_event(gate := cl.UserEvent(queue.context))
    try:
        event = blas.axpy(2, x, y).events[-1]
        assert event.command_execution_status != cl.command_execution_status.COMPLETE
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert_array_equal(y.get(), 3)
    with pytest.raises(ValueError, match="`y` is of another package"):
        blas.axpy(2, x, np.ones(N, np.float32))
    other = cl.CommandQueue(cl.Context(queue.context.devices))
    with pytest.raises(ValueError, match="`y` belongs to another context"):
        blas.axpy(2, x, to_device(other, np.ones(N, np.float32)))
    lp.clear_in_mem_caches()
    assert blas.dot(x, y).get() == 3 * N
