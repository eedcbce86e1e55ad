"""What the benchmarks share: data, clocks, checks, and the table of ratios to peers."""

from __future__ import annotations

import multiprocessing
import os
import shlex
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

Action = Callable[[], object]
#: A name, and the seconds that we take and that each peer does.
Row = tuple[str, float, dict[str, float]]

#: The command line to time: the package's, unless the variable PROGRAM names a binary.
PROGRAM = shlex.split(os.environ.get("PROGRAM", "")) or [sys.executable, "-m", "warpwright"]


def is_chosen(name: str, words: Sequence[str]) -> bool:
    """Whether `name` holds one of the words. No words choose every name."""
    return not words or any(word in name for word in words)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def random(dtype: Any, *shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).random(shape).astype(dtype, copy=False)


def fastest(*actions: Action, seconds: float = 0.04, calls: int = 1) -> list[float]:
    """The best time of each action, over two turns of batches of so many calls."""
    best = [float("inf")] * len(actions)
    for _ in range(2):
        for position, action in enumerate(actions):
            if os.environ.get("WARPWRIGHT_NUM_THREADS") != "1":
                time.sleep(0.03)  # The last action's threads fall asleep.
            end, batches = time.perf_counter() + seconds, 0
            while batches < 2 or time.perf_counter() < end:
                start = time.perf_counter()
                for _ in range(calls):
                    action()
                best[position] = min(best[position], (time.perf_counter() - start) / calls)
                batches += 1
    return best


def check(name: str, actual: Any, expected: Any, *, ulps: int = 200, outliers: float = 0) -> None:
    """Ends the program unless the arrays agree, apart from a share of outliers.

    Floats may differ by so many units in the last place of the largest. The arrays are numpy's
    or CuPy's.
    """
    found, wanted = ((array.dtype, array.shape) for array in (actual, expected))
    if found != wanted:
        sys.exit(f"{name}: the result has the type and shape {found}, not {wanted}")
    is_exact = expected.dtype.kind in "biu"
    tolerance = 0 if is_exact else ulps * np.finfo(expected.dtype).eps * float(abs(expected).max())
    wrong = expected.size - int((abs(actual - expected) <= tolerance).sum())
    if wrong > outliers * expected.size:
        sys.exit(f"{name}: {wrong} of {expected.size} results are wrong")


def report(rows: Iterable[Row]) -> None:
    """Prints each peer's time over ours, and then their means."""
    ratios: dict[str, list[float]] = {}
    for name, own, peers in rows:
        for peer, seconds in peers.items():
            ratios.setdefault(peer, []).append(seconds / own)
        columns = (f"{peer} {ratios[peer][-1]:6.2f}" for peer in peers)
        digits = 2 if own < 1e-5 else 0
        print(f"{name:28}{own * 1e6:10.{digits}f} µs", *columns, sep="   ", flush=True)
    for peer, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"{peer}: geometric mean {mean:.2f}, least {min(values):.2f}")
