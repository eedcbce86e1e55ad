"""Memory-bound kernels on a CUDA GPU, from the plain formula, as a share of copy bandwidth.

    python benchmarks/bandwidth_gpu.py [WORD ...]

Words select the cases whose names hold one of them. It needs CuPy, whose own operations (cuBLAS for
products) check each result and run as the peer. Bandwidth counts each array once.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from measure import check, is_chosen

import warpwright as lp

#: Far more than the caches hold.
TRAFFIC = 1 << 30
#: The seconds of a call that is timed only once.
LONG_ENOUGH = 2e-3
ROWS = "{[i, j, k, l]: 0 <= i < m and 0 <= j, k, l < n}"
MATRIX = "{[i, j]: 0 <= i < m and 0 <= j < n}"
LINE = "{[i]: 0 <= i < n}"
SOFTMAX = """
    <> most = max(k, x[i, k])
    <> total = sum(l, exp(x[i, l] - most))
    y[i, j] = exp(x[i, j] - most) / total
"""
STENCIL = """y[i, j, k] = (x[i - 1, j, k] + x[i + 1, j, k] + x[i, j - 1, k] + x[i, j + 1, k]
    + x[i, j, k - 1] + x[i, j, k + 1] - 6*x[i, j, k])""".replace("\n", "")


@dataclass
class Case:
    """A kernel that computes `y`, and the same from an array package and the inputs."""

    name: str
    domain: str
    body: str
    sizes: Mapping[str, int]
    shapes: Mapping[str, tuple[int, ...]]
    peer: Callable[..., Any]
    dtype: str = "float32"
    #: The sizes that are compiled in. The others are arguments.
    fixed: tuple[str, ...] = ()

    def kernel(self) -> Any:
        arrays = [lp.GlobalArg("y", shape="n, n, n"), ...] if self.body is STENCIL else [...]
        knl = lp.make_kernel(self.domain, self.body, arrays)
        return lp.add_dtypes(knl, {name: self.dtype for name in self.shapes if name != "y"})

    def arrays(self, xp: Any) -> dict[str, Any]:
        random = xp.random.default_rng(1)
        arrays = {
            name: random.random(shape, dtype=np.float32).astype(self.dtype, copy=False)
            for name, shape in self.shapes.items()
            if name != "y"
        }
        return {**arrays, "y": xp.zeros(self.shapes["y"], self.dtype)}

    def traffic(self) -> int:
        return sum(map(math.prod, self.shapes.values())) * np.dtype(self.dtype).itemsize


def softmax(xp: Any, x: Any) -> Any:
    powers = xp.exp(x - x.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def laplacian(xp: Any, x: Any) -> Any:
    y, inner = xp.zeros_like(x), (slice(1, -1),) * 3
    y[inner] = (sum(xp.roll(x, by, axis) for axis in range(3) for by in (1, -1)) - 6 * x)[inner]
    return y


def products() -> Iterator[Case]:
    domain = "{[e, i, j, k]: 0 <= e < count and 0 <= i, j, k < n}"
    body = "y[e, i, j] = sum(k, a[e, i, k]*b[e, k, j])"
    for dtype in "float32", "float64":
        for n in range(2, 33):
            count = TRAFFIC // (3 * n * n * np.dtype(dtype).itemsize)
            sizes, shapes = {"count": count, "n": n}, dict.fromkeys("aby", (count, n, n))
            name = f"batched {dtype} {n}"
            yield Case(name, domain, body, sizes, shapes, lambda _, a, b: a @ b, dtype, ("n",))


def on_matrix(name: str, m: int, n: int, dtype: str = "float32") -> Case:
    domain, body, shapes, peer = {
        "transpose": (MATRIX, "y[j, i] = x[i, j]", {"y": (n, m)}, lambda _, x: x.T.copy()),
        "softmax": (ROWS, SOFTMAX, {"y": (m, n)}, softmax),
        "gemv": (
            MATRIX,
            "y[i] = sum(j, x[i, j]*v[j])",
            {"v": (n,), "y": (m,)},
            lambda _, x, v: x @ v,
        ),
        "gemv.T": (
            MATRIX,
            "y[j] = sum(i, x[i, j]*v[i])",
            {"v": (m,), "y": (n,)},
            lambda _, x, v: v @ x,
        ),
    }[name]
    title, sizes = f"{name} {dtype} {m}x{n}", {"m": m, "n": n}
    return Case(title, domain, body, sizes, {"x": (m, n), **shapes}, peer, dtype)


def cases() -> Iterator[Case]:
    for dtype, n in ("float32", 10**8), ("float16", 2 * 10**8):
        shapes = dict.fromkeys("xvy", (n,))
        body = "y[i] = 2*x[i] + v[i]"
        yield Case(f"add {dtype}", LINE, body, {"n": n}, shapes, lambda _, x, v: 2 * x + v, dtype)
    for dtype, n in ("float32", 1 << 27), ("float64", 67_000_001):
        shapes = {"x": (n,), "v": (n,), "y": ()}
        body = "y = sum(i, x[i]*v[i])"
        yield Case(
            f"dot {dtype}",
            LINE,
            body,
            {"n": n},
            shapes,
            lambda xp, x, v: xp.cublas.dot(x, v),
            dtype,
        )
    for name in "gemv", "gemv.T":
        for m, n in (16384, 16384), (16383, 16385), (1 << 22, 64), (64, 1 << 22):
            yield on_matrix(name, m, n)
        yield on_matrix(name, 8192, 16384, "float64")
    for m, n in (8192, 16384), (11585, 11587), (1 << 25, 4):
        yield on_matrix("transpose", m, n)
    yield on_matrix("transpose", 8192, 8192, "float64")
    for m, n in (
        (1 << 20, 128),
        (131072, 1000),
        (131072, 1024),
        (32768, 4096),
        (32768, 4097),
        (4096, 32768),
    ):
        yield on_matrix("softmax", m, n)
    for m, n in (131072, 1000), (32768, 4096), (32768, 4097), (8192, 16384):
        yield replace(
            on_matrix("softmax", m, n), name=f"softmax float32 {m}x{n}, fixed", fixed=("n",)
        )
    for dtype, n in ("float32", 512), ("float32", 515), ("float64", 400):
        domain, shapes = "{[i, j, k]: 1 <= i, j, k < n - 1}", dict.fromkeys("xy", (n, n, n))
        yield Case(f"stencil {dtype} {n}", domain, STENCIL, {"n": n}, shapes, laplacian, dtype)
    yield from products()


def seconds(cupy: Any, call: Callable[[], Any], rounds: int = 3) -> float:
    """The least time for one of five calls in a row, on the device's own clock."""

    def once(calls: int) -> float:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        call()
        start.record()
        for _ in range(calls):
            call()
        end.record()
        end.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, end)) / 1e3 / calls

    first = once(1)
    return first if first > LONG_ENOUGH else min(once(5) for _ in range(rounds))


def copy_bandwidth(cupy: Any) -> float:
    source, target = (cupy.ones(TRAFFIC // 2, np.uint8) for _ in range(2))
    copy = partial(target.data.copy_from_device_async, source.data, source.size)
    return TRAFFIC / seconds(cupy, copy, rounds=50)


def measure(cupy: Any, case: Case) -> tuple[float, float]:
    """Our bandwidth and the peer's."""
    knl = lp.auto_schedule(case.kernel(), "cuda", case.sizes, fix_sizes=case.fixed)
    run, arrays = knl.executor("cuda"), case.arrays(cupy)
    inputs = {name: array for name, array in arrays.items() if name != "y"}
    ours, peer = (lambda: run(**arrays)), (lambda: case.peer(cupy, **inputs))
    ours()
    check(case.name, arrays["y"], peer())
    return case.traffic() / seconds(cupy, ours), case.traffic() / seconds(cupy, peer)


def main() -> None:
    import cupy
    import cupy.cublas

    copy = copy_bandwidth(cupy)
    print(
        f"{cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}: copy {copy / 1e9:.0f} GB/s"
    )
    print(f"{'case':32}{'GB/s':>7}{'of copy':>9}{'peer':>7}")
    for case in cases():
        if is_chosen(case.name, sys.argv[1:]):
            ours, peer = measure(cupy, case)
            print(f"{case.name:32}{ours / 1e9:7.0f}{ours / copy:9.0%}{peer / 1e9:7.0f}", flush=True)


if __name__ == "__main__":
    main()
