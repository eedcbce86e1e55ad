"""Automatic schedules on the CPU, beside their peers in one run (above 1, ours is faster).

    python cpu.py products   float and double products, against OpenBLAS
    python cpu.py batched    batches of small products, against C loops over OpenBLAS and LIBXSMM
    python cpu.py kernels    stencils, reductions and contractions, against numpy, numba and Halide

Each kernel is its plain formula through `auto_schedule`, and each result is checked.
Needs scipy-openblas32, numba, halide, a C compiler with OpenMP, and Debian's libxsmm-dev.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy_openblas32

import warpwright as lp

OPENBLAS = Path(scipy_openblas32.get_lib_dir()) / "libscipy_openblas.so"
THREAD_SETTINGS = "WARPWRIGHT", "OPENBLAS", "NUMBA", "HL"
SIDES = 256, 257, 383, 512, 777, 1024, 1535, 2047, 2048
DOMAIN = "0 <= i < m and 0 <= j < n and 0 <= k < p"

#: A name, and the seconds that we take and that each peer does.
Row = tuple[str, float, dict[str, float]]


def fastest(*actions: Callable[[], object], seconds: float = 0.04) -> list[float]:
    """The best time of each action, over two turns. A pause lets the last one's threads sleep."""
    best = [float("inf")] * len(actions)
    for _ in range(2):
        for position, action in enumerate(actions):
            time.sleep(0.03 if os.environ["WARPWRIGHT_NUM_THREADS"] != "1" else 0)
            end, calls = time.perf_counter() + seconds, 0
            while calls < 2 or time.perf_counter() < end:
                start = time.perf_counter()
                action()
                best[position], calls = min(best[position], time.perf_counter() - start), calls + 1
    return best


def random(dtype: Any, *shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).random(shape).astype(dtype)


def scheduled(domain: str, body: str, arrays: dict[str, Any], **options: Any) -> Callable[[], Any]:
    """A call of the formula on `arrays`, which gives its output `z`."""
    knl = lp.set_options(lp.make_kernel(domain, body), return_dict=True)
    executor = lp.auto_schedule(knl, "cpu", arrays, **options).executor("cpu")
    outputs = executor(**arrays)[1]
    return lambda: executor(**arrays, **outputs)[1]["z"]


def check(name: str, actual: Any, expected: Any) -> None:
    tolerance = 1000 * np.finfo(expected.dtype).eps * abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=name)


def address(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def products(options: argparse.Namespace) -> Iterator[Row]:
    library, row_major, as_it_is = ctypes.CDLL(str(OPENBLAS)), 101, 111
    for dtype in options.types:
        letter, number = ("s", ctypes.c_float) if dtype == "float32" else ("d", ctypes.c_double)
        for n in map(int, options.only or SIDES):
            a, b, c = random(dtype, n, n), random(dtype, n, n, seed=1), np.empty((n, n), dtype)
            body = "z[i, j] = sum(k, a[i, k]*b[k, j])"
            ours = scheduled(f"{{[i, j, k]: {DOMAIN}}}", body, {"a": a, "b": b})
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
        libraries = [OPENBLAS, f"-Wl,-rpath,{OPENBLAS.parent}", "-lxsmm", "-lxsmmnoblas", "-lm"]
        subprocess.run(
            ["cc", "-O2", "-fopenmp", "-shared", "-fPIC", source, "-o", built, *libraries],
            check=True,
        )
        return ctypes.CDLL(built)


def batched(options: argparse.Namespace) -> Iterator[Row]:
    """The peers' loops are shared among threads, and OpenBLAS itself keeps to one."""
    loops = batch_loops()
    ctypes.CDLL(str(OPENBLAS)).scipy_openblas_set_num_threads(1)
    domain = f"{{[e, i, j, k]: 0 <= e < count and {DOMAIN}}}"
    for dtype in options.types:
        for n in map(int, options.only or range(2, 33)):
            count = int(options.megabytes * 2**20) // (3 * n * n * np.dtype(dtype).itemsize)
            a, b = random(dtype, count, n, n), random(dtype, count, n, n, seed=1)
            body = "z[e, i, j] = sum(k, a[e, i, k]*b[e, k, j])"
            ours = scheduled(domain, body, {"a": a, "b": b}, fix_sizes="m, n, p")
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
            own, openblas, xsmm = fastest(ours, *peers, seconds=0.01)
            for result in results:
                check("batch", ours(), result)
            yield f"{dtype} {n}", own, {"OpenBLAS": openblas, "LIBXSMM": xsmm}


def kernels(options: argparse.Namespace) -> Iterator[Row]:
    from cpu_kernels import CASES, with_halide, with_numba

    for name in options.only or CASES:
        case = CASES[name]
        arrays = {
            key: random(case.dtype, *shape, seed=ord(key[0])) for key, shape in case.shapes.items()
        }
        ours, inputs = scheduled(case.domain, case.body, arrays), list(arrays.values())
        expected = case.numpy(*inputs)
        out = np.empty_like(expected, order="C")
        peers = with_numba(case, inputs, out) + with_halide(case, inputs, out, options.threads)
        for peer in peers:
            out[...] = np.nan
            peer()
            check(f"a peer's {name}", out, expected)
        check(name, ours(), expected)
        own, numpy, numba, fastmath, *halide = fastest(ours, partial(case.numpy, *inputs), *peers)
        times = {"numpy": numpy, "numba": numba, "fastmath": fastmath, "Halide": min(halide)}
        yield (
            name,
            own,
            times | {"numpy or numba": min(numpy, numba), "all three": min(numpy, numba, fastmath)},
        )


def report(rows: Iterator[Row]) -> None:
    ratios: dict[str, list[float]] = {}
    for name, own, peers in rows:
        for peer, seconds in peers.items():
            ratios.setdefault(peer, []).append(seconds / own)
        columns = (f"{peer} {values[-1]:6.2f}" for peer, values in ratios.items())
        print(f"{name:28}{own * 1e6:9.0f} µs", *columns, sep="   ", flush=True)
    for peer, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"{peer}: geometric mean {mean:.2f}, least {min(values):.2f}")


def main() -> None:
    suites = {"products": products, "batched": batched, "kernels": kernels}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", choices=suites)
    parser.add_argument("only", nargs="*", help="the sizes or the kernels to run")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--types", nargs="+", default=["float32", "float64"])
    parser.add_argument("--megabytes", type=float, default=6, help="the three arrays of a batch")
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
