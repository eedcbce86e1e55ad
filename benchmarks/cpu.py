"""Automatic schedules on the CPU, beside their peers in one run (above 1, ours is faster).

    python cpu.py products      float and double products, against OpenBLAS
    python cpu.py batched       batches of small products, against C loops over OpenBLAS and LIBXSMM
    python cpu.py kernels       stencils and reductions, against numpy, numba and Halide
    python cpu.py applications  kernels of other forms, against numpy and numba
    python cpu.py routines      some routines of `warpwright.blas`, against numpy
    python cpu.py einsum        `einsum`, against numpy's

Each kernel is its plain formula through `auto_schedule`, and each result is checked.
Needs scipy-openblas32, numba, halide, a C compiler with OpenMP, and Debian's libxsmm-dev.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from cpu_numpy import einsum, routines
from measure import Action, Row, check, fastest, random, report

import warpwright as lp
from warpwright import blas

THREAD_SETTINGS = "WARPWRIGHT", "OPENBLAS", "NUMBA", "HL"
SIDES = 256, 257, 383, 512, 777, 1024, 1535, 2047, 2048
DOMAIN = "0 <= i < m and 0 <= j < n and 0 <= k < p"


def scheduled(knl: Any, arrays: dict[str, Any], **options: Any) -> Callable[[], Any]:
    """A call of the formula on `arrays`, which gives its output `z`."""
    knl = lp.set_options(knl, return_dict=True)
    executor = lp.auto_schedule(knl, "cpu", arrays, **options).executor("cpu")
    outputs = executor(**arrays)[1]
    return lambda: executor(**arrays, **outputs)[1]["z"]


def through_blas(a: Any, b: Any) -> Callable[[], Any]:
    return partial(blas.gemm, a, b, np.empty_like(a))


def with_numba(loops: Any, inputs: list[Any], out: Any) -> list[Action]:
    """A call that fills `out` with IEEE arithmetic, as ours has, and one with fast-math."""
    import numba

    calls: list[Action] = []
    for fastmath in (False, True):
        # numba's cache tells functions apart by name alone.
        copy = FunctionType(loops.__code__, loops.__globals__)
        copy.__qualname__ += f"_{fastmath}"
        compiled = numba.njit(parallel=True, fastmath=fastmath, cache=True)(copy)
        calls.append(partial(compiled, *inputs, out))
    return calls


def check_peers(name: str, peers: list[Action], out: Any, expected: Any, **options: Any) -> None:
    for peer in peers:
        out[...] = -1
        peer()
        check(f"a peer's {name}", out, expected, **options)


def beside_python(numpy: float, numba: float, fastmath: float) -> dict[str, float]:
    times = {"numpy": numpy, "numba": numba, "fastmath": fastmath}
    return times | {"numpy or numba": min(numpy, numba), "all three": min(times.values())}


def openblas() -> Path:
    import scipy_openblas32

    return Path(scipy_openblas32.get_lib_dir()) / "libscipy_openblas.so"


def address(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def products(options: argparse.Namespace) -> Iterator[Row]:
    library, row_major, as_it_is = ctypes.CDLL(str(openblas())), 101, 111
    for dtype in options.types:
        letter, number = ("s", ctypes.c_float) if dtype == "float32" else ("d", ctypes.c_double)
        for n in map(int, options.only or SIDES):
            a, b, c = random(dtype, n, n), random(dtype, n, n, seed=1), np.empty((n, n), dtype)
            body = "z[i, j] = sum(k, a[i, k]*b[k, j])"
            knl = lp.make_kernel(f"{{[i, j, k]: {DOMAIN}}}", body)
            ours = through_blas(a, b) if options.blas else scheduled(knl, {"a": a, "b": b})
            operands = number(1), address(a), n, address(b), n, number(0), address(c), n
            gemm = getattr(library, f"scipy_cblas_{letter}gemm")
            own, peer = fastest(
                ours, partial(gemm, row_major, as_it_is, as_it_is, n, n, n, *operands)
            )
            check("product", ours(), c)
            yield f"{dtype} {n}, {2e-9 * n**3 / own:.0f} GFLOP/s", own, {"OpenBLAS": peer}


def batch_loops() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("cpu_batched.c"), f"{folder}/loops.so"
        libraries = [openblas(), f"-Wl,-rpath,{openblas().parent}", "-lxsmm", "-lxsmmnoblas", "-lm"]
        subprocess.run(
            ["cc", "-O2", "-fopenmp", "-shared", "-fPIC", source, "-o", built, *libraries],
            check=True,
        )
        return ctypes.CDLL(built)


def batched(options: argparse.Namespace) -> Iterator[Row]:
    """The peers' loops are shared among threads, and OpenBLAS itself keeps to one."""
    loops = batch_loops()
    ctypes.CDLL(str(openblas())).scipy_openblas_set_num_threads(1)
    domain = f"{{[e, i, j, k]: 0 <= e < count and {DOMAIN}}}"
    for dtype in options.types:
        for n in map(int, options.only or range(2, 33)):
            count = int(options.megabytes * 2**20) // (3 * n * n * np.dtype(dtype).itemsize)
            a, b = random(dtype, count, n, n), random(dtype, count, n, n, seed=1)
            body = "z[e, i, j] = sum(k, a[e, i, k]*b[e, k, j])"
            knl, arrays = lp.make_kernel(domain, body), {"a": a, "b": b}
            ours = (
                through_blas(a, b) if options.blas else scheduled(knl, arrays, fix_sizes="m, n, p")
            )
            letter, results, peers = "s" if dtype == "float32" else "d", [], []
            for peer in ("openblas", "xsmm"):
                results.append(np.empty_like(a))
                arguments = (
                    options.threads,
                    ctypes.c_long(count),
                    n,
                    *map(address, (a, b, results[-1])),
                )
                peers.append(partial(getattr(loops, f"{peer}_{letter}"), *arguments))
            own, *times = fastest(ours, *peers, seconds=0.01)
            for result in results:
                check("batch", ours(), result)
            yield f"{dtype} {n}", own, dict(zip(["OpenBLAS", "LIBXSMM"], times, strict=True))


def kernels(options: argparse.Namespace) -> Iterator[Row]:
    from cpu_kernels import CASES, with_halide

    for name in options.only or CASES:
        case = CASES[name]
        arrays = {
            key: random(case.dtype, *shape, seed=ord(key[0])) for key, shape in case.shapes.items()
        }
        ours = scheduled(lp.make_kernel(case.domain, case.body), arrays)
        inputs = list(arrays.values())
        expected = case.numpy(*inputs)
        out = np.empty_like(expected, order="C")
        peers = with_numba(case.numba, inputs, out) + with_halide(
            case, inputs, out, options.threads
        )
        check_peers(name, peers, out, expected)
        check(name, ours(), expected)
        own, *times = fastest(ours, partial(case.numpy, *inputs), *peers)
        yield name, own, beside_python(*times[:3]) | {"Halide": min(times[3:])}


def applications(options: argparse.Namespace) -> Iterator[Row]:
    from applications import APPLICATIONS

    for name in options.only or APPLICATIONS:
        case = APPLICATIONS[name]
        arrays = case.inputs(1)
        ours = scheduled(case.kernel(), arrays, fix_sizes=options.fix_sizes)
        numpy = partial(case.array_operations, np, **arrays)
        expected = numpy()
        out = np.empty_like(expected, order="C")
        peers = with_numba(case.loops, list(arrays.values()), out)
        check_peers(name, peers, out, expected, outliers=case.outliers)
        check(name, ours(), expected, outliers=case.outliers)
        own, *times = fastest(ours, numpy, *peers)
        yield name, own, beside_python(*times)


def main() -> None:
    suites = {
        suite.__name__: suite
        for suite in (products, batched, kernels, applications, routines, einsum)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", choices=suites)
    parser.add_argument("only", nargs="*", help="the sizes or the kernels to run")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--types", nargs="+", default=["float32", "float64"])
    parser.add_argument("--megabytes", type=float, default=6, help="the three arrays of a batch")
    parser.add_argument("--blas", action="store_true", help="multiply by warpwright.blas.gemm")
    parser.add_argument("--fix-sizes", action="store_true", help="compile applications' sizes in")
    options = parser.parse_args()
    # The libraries read these as they load.
    settings = {f"{name}_NUM_THREADS": str(options.threads) for name in THREAD_SETTINGS}
    # OpenBLAS's idle threads then spin for 2**24 cycles, which is less than a pause of `fastest`.
    settings["OPENBLAS_THREAD_TIMEOUT"] = "24"
    if any(os.environ.get(name) != value for name, value in settings.items()):
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | settings)
    report(suites[options.suite](options))


if __name__ == "__main__":
    main()
