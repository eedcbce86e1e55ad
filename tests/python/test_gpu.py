"""Calls with torch tensors and CuPy arrays. Each test skips without its package or a GPU."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp

X = np.arange(1000, dtype=np.float32)


def doubler(*arguments: Any) -> Any:
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]", [*arguments, ...])
    return lp.split_iname(knl, "i", 128, outer_tag="g.0", inner_tag="l.0")


class Package:
    """What the tests need from torch or CuPy."""

    def __init__(self, name: str) -> None:
        self.module = module = pytest.importorskip(name)
        if not module.cuda.is_available():
            pytest.skip(f"{name} finds no GPU")
        self.is_torch = name == "torch"

    def put(self, array: Any) -> Any:
        return self.module.asarray(array, **({"device": "cuda"} if self.is_torch else {}))

    def get(self, array: Any) -> Any:
        return array.cpu().numpy() if self.is_torch else array.get()

    def new_stream(self) -> Any:
        cuda = self.module.cuda
        return cuda.stream(cuda.Stream()) if self.is_torch else cuda.Stream(non_blocking=True)


@pytest.fixture(params=["torch", "cupy"])
def gpu(request: pytest.FixtureRequest) -> Package:
    return Package(request.param)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "c8", "c16"])
def test_outputs_are_of_the_inputs_kind(gpu: Package, dtype: str) -> None:
    x = gpu.put(X.astype(dtype))
    event, (y,) = doubler()(x=x)
    assert (event, type(y), y.dtype, y.device) == (None, type(x), x.dtype, x.device)
    assert_array_equal(gpu.get(y), 2 * X)


def test_views_are_shared_without_copies(gpu: Package) -> None:
    knl = doubler(lp.GlobalArg("x, y", np.float32, shape="n", strides=(lp.auto,)))
    x, y, want = gpu.put(X), gpu.put(0 * X), 0 * X
    knl(x=x[3:103], y=y[1:301:3])
    want[1:301:3] = 2 * X[3:103]
    assert_array_equal(gpu.get(y), want)


def test_launches_keep_their_place_on_the_current_stream(gpu: Package) -> None:
    execute = doubler().executor("cuda")
    with gpu.new_stream():
        x = gpu.put(np.zeros(2**25, np.float32))
        execute(x=x)
        for _ in range(200):
            x += 1
        assert gpu.get(execute(x=x)[1][0] - 400).any() == np.False_


def test_host_and_device_arrays_mix(gpu: Package) -> None:
    y = np.zeros_like(X)
    doubler()(x=gpu.put(X), y=y)
    assert_array_equal(y, 2 * X)
    assert_array_equal(doubler()(x=gpu.put(X), out_host=True)[1][0], 2 * X)


def test_overlapping_arrays(gpu: Package) -> None:
    both = gpu.put(X)
    doubler()(x=both[:-1], y=both[1:])
    assert_array_equal(gpu.get(both)[1:], 2 * X[:-1])


def test_misaligned_vectors(gpu: Package) -> None:
    knl = lp.make_kernel(
        "{[i, v]: 0<=i<n and 0<=v<4}",
        "y[i, v] = 2*x[i, v]",
        [lp.GlobalArg("x, y", np.float32, shape="n, 4", dim_tags="c, vec"), ...],
    )
    x, y = gpu.put(X), gpu.put(0 * X)
    lp.tag_inames(knl, "v:vec")(x=x[1:41].reshape(10, 4), y=y[2:42].reshape(10, 4))
    assert_array_equal(gpu.get(y)[1:43], [0, *2 * X[1:41], 0])


def test_new_outputs_hold_nothing_stale(gpu: Package) -> None:
    knl = lp.make_kernel("{[i, j]: 0<=i<n and 0<=j<2}", "y[2*i, j] = x[i]", default_order="F")
    for _ in range(3):
        _, (y,) = knl(x=gpu.put(X[1:3]))
        assert_array_equal(gpu.get(y), [[1, 1], [0, 0], [2, 2]])
        y += 7


def test_empty_arrays(gpu: Package) -> None:
    assert tuple(doubler()(x=gpu.put(X[:0]))[1][0].shape) == (0,)


def test_threads_without_a_context(gpu: Package) -> None:
    execute, x = doubler().executor("cuda"), gpu.put(X)
    outputs = [gpu.put(0 * X) for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda y: execute(x=x, y=y), outputs))
    assert_array_equal([gpu.get(y) for y in outputs], [2 * X] * 8)


def test_too_many_groups_are_refused(gpu: Package) -> None:
    knl = lp.make_kernel("{[i, j]: 0<=i<n and 0<=j<2}", "y[i, j] = x[i]")
    with pytest.raises(lp.LoopyError, match=r"70000 groups along g.1"):
        lp.tag_inames(knl, "i:g.1, j:g.0")(x=gpu.put(np.zeros(70_000)))


def test_the_cpu_refuses_device_arrays(gpu: Package) -> None:
    with pytest.raises(TypeError, match="`x`"):
        doubler().executor("cpu")(x=gpu.put(X))


def test_torch_and_cupy_in_one_call_keep_both_orders() -> None:
    torch, cupy = Package("torch"), Package("cupy")
    with torch.new_stream(), cupy.new_stream():
        x, y = cupy.put(np.zeros(2**25, np.float32)), torch.put(np.zeros(2**25, np.float32))
        execute = doubler().executor("cuda")
        execute(x=x, y=y)
        for _ in range(200):
            x += 1
        execute(x=x, y=y)
        assert (torch.get(y) == 400).all()


def test_torch_tensors_on_the_host() -> None:
    torch = pytest.importorskip("torch")
    _, (y,) = doubler()(x=torch.arange(4.0))
    assert y.tolist() == [0, 2, 4, 6]
    assert isinstance(y, torch.Tensor)


def test_lazily_conjugated_tensors_are_refused() -> None:
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="resolve_conj"):
        doubler()(x=torch.tensor([1j]).conj())
