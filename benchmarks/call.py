"""The cost of one call of a tiny kernel, beside the cheapest way that each package offers.

    python benchmarks/call.py

Devices and packages that are missing are skipped. GPU times are those of launches queued
back to back, and include the wait for the last one.
"""

from __future__ import annotations

import importlib
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from measure import Action, check

import warpwright as lp

CALLS, ROUNDS, SIZE = 2000, 30, 8
#: Actions by label, and what waits for their work.
Contest = tuple[dict[str, Action], Action]


def doubler() -> Any:
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]")
    return lp.split_iname(knl, "i", 32, outer_tag="g.0", inner_tag="l.0")


def on_cpu() -> Contest:
    knl, x, y = doubler(), np.ones(SIZE), np.ones(SIZE)
    execute = knl.executor("cpu")
    check("a call on the CPU", execute(x=x)[1][0], 2 * x)
    return {
        "numpy.add": lambda: np.add(x, x, out=y),
        "executor": lambda: execute(x=x, y=y),
        "executor, new output": lambda: execute(x=x),
        "kernel": lambda: knl(x=x, y=y),
    }, lambda: None


def in_blas() -> Contest:
    theirs, ours = (importlib.import_module(f"{it}.blas") for it in ("scipy.linalg", "warpwright"))
    x, y, (a, b, c) = np.zeros(4), np.zeros(4), (np.zeros((4, 4), order="F") for _ in range(3))
    return {
        "numpy.dot": lambda: np.dot(x, y),
        "scipy ddot": lambda: theirs.ddot(x, y),
        "blas.dot": lambda: ours.dot(x, y),
        "scipy daxpy": lambda: theirs.daxpy(x, y, a=2.0),
        "blas.axpy": lambda: ours.axpy(2.0, x, y),
        "numpy.matmul, vector": lambda: np.matmul(a, x, out=y),
        "scipy dgemv": lambda: theirs.dgemv(1.0, a, x, y=y, overwrite_y=True),
        "blas.gemv": lambda: ours.gemv(a, x, y),
        "numpy.matmul": lambda: np.matmul(a, b, out=c),
        "scipy dgemm": lambda: theirs.dgemm(1.0, a, b, c=c, overwrite_c=True),
        "blas.gemm": lambda: ours.gemm(a, b, c),
    }, lambda: None


def on_opencl() -> Contest:
    cl, cla = importlib.import_module("pyopencl"), importlib.import_module("pyopencl.array")
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    x, y = (cla.zeros(queue, SIZE, np.float32) for _ in range(2))
    raw = (
        cl.Program(
            queue.context,
            """
        __kernel void twice(__global const float *x, __global float *y, int n)
        { int i = get_global_id(0); if (i < n) y[i] = 2*x[i]; }""",
        )
        .build()
        .twice
    )
    raw.set_scalar_arg_dtypes([None, None, np.int32])
    execute = doubler().executor(queue.context)
    check("a call on OpenCL", execute(queue, x=x + 1)[1][0].get(), np.full(SIZE, 2, np.float32))
    tools = importlib.import_module("pyopencl.tools")
    pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
    return {
        "pyopencl Kernel": lambda: raw(queue, (32,), (32,), x.data, y.data, SIZE),
        "executor": lambda: execute(queue, x=x, y=y),
        "pyopencl Kernel, new output": lambda: raw(
            queue, (32,), (32,), x.data, cla.empty_like(x).data, SIZE
        ),
        "executor, new output": lambda: execute(queue, x=x),
        "executor, output from a pool": lambda: execute(queue, x=x, allocator=pool),
    }, queue.finish


def on_cuda() -> Contest:
    cupy, torch = importlib.import_module("cupy"), importlib.import_module("torch")
    x, y = (cupy.zeros(SIZE, np.float32) for _ in range(2))
    tx, ty = (torch.zeros(SIZE, device="cuda") for _ in range(2))
    raw, n = (
        cupy.RawKernel(
            """
        extern "C" __global__ void twice(const float *x, float *y, int n)
        { int i = 32*blockIdx.x + threadIdx.x; if (i < n) y[i] = 2*x[i]; }""",
            "twice",
        ),
        np.int32(SIZE),
    )
    execute = doubler().executor("cuda")
    check("a call on CUDA", execute(x=x + 1)[1][0], x + 2)
    return {
        "cupy.RawKernel": lambda: raw((1,), (32,), (x, y, n)),
        "executor, CuPy": lambda: execute(x=x, y=y),
        "executor, CuPy, new output": lambda: execute(x=x),
        "torch.add": lambda: torch.add(tx, tx, out=ty),
        "executor, torch": lambda: execute(x=tx, y=ty),
        "executor, torch, new output": lambda: execute(x=tx),
    }, torch.cuda.synchronize


def best_times(actions: dict[str, Action], wait: Action) -> Iterator[tuple[str, float]]:
    """Seconds for each call. The actions take turns, so that they meet the same noise."""

    def once(action: Action) -> float:
        start = time.perf_counter()
        for _ in range(CALLS):
            action()
        wait()
        return (time.perf_counter() - start) / CALLS

    rounds = [[once(action) for action in actions.values()] for _ in range(ROUNDS)]
    return zip(actions, map(min, zip(*rounds, strict=True)), strict=True)


def main() -> None:
    contests = {"cpu": on_cpu, "blas": in_blas, "opencl": on_opencl, "cuda": on_cuda}
    for device, contest in contests.items():
        try:
            actions, wait = contest()
        except (ImportError, lp.LoopyError) as error:
            print(f"{device:8}skipped: {error}")
            continue
        for label, seconds in best_times(actions, wait):
            print(f"{device:8}{label:30}{1e6 * seconds:8.2f} µs")


if __name__ == "__main__":
    main()
