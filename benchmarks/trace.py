"""What tracing costs.

python benchmarks/trace.py pairs PREFIX   # the sampler that `scripts/install-libs PREFIX` installed
python benchmarks/trace.py call           # one call of a tiny kernel on the CPU
python benchmarks/trace.py stream         # a stream of 20 µs kernels on a GPU; needs CuPy
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from measure import Action

import warpwright as lp

SOURCE = Path(__file__).with_suffix(".c")
KERNEL_SECONDS = 20e-6
SAMPLER_SETTINGS = {
    "never a sample": {"SKIP": 10**15},
    "skip 100": {"SKIP": 100},
    "1% at random": {"PROB": 1},
    "skip 100, by name": {"SKIP": 100, "BY_NAME": 1},
    "skip 0": {"SKIP": 0},
}
SKIPS = {"no trace": None, "1 in 100": 99, "every launch": 0}


def pairs(prefix: Path) -> None:
    """A begin and an end from C. The sampler's times include its samples, with an empty fence."""
    with tempfile.TemporaryDirectory() as folder:
        host, empty, counting = (f"{folder}/{name}" for name in ["host", "empty", "counting"])
        tool = ["-shared", "-fPIC", "-DTOOL"]
        for output, flags in [(host, ["-ldl"]), (empty, tool), (counting, [*tool, "-DCOUNTS"])]:
            subprocess.run(["cc", "-O2", "-o", output, SOURCE, *flags], check=True)
        sampler = f"{prefix.resolve()}/lib/libwarpwright_sampler.so;{counting}"
        print(f"{'ns a pair':20}{'empty':>10}{'counting':>10}{'sampler':>10}{'/ empty':>10}")
        for label, settings in SAMPLER_SETTINGS.items():
            variables = {f"KOKKOS_TOOLS_SAMPLER_{key}": str(it) for key, it in settings.items()}
            printed = subprocess.check_output(
                [host, empty, counting, sampler], env={**os.environ, **variables}
            )
            times = [float(word) for word in printed.split()]
            print(f"{label:20}" + "".join(f"{it:10.2f}" for it in [*times, times[2] / times[0]]))


def timed(action: Action, times: int, wait: Action, skip: int | None = None) -> tuple[float, Any]:
    """The seconds of so many actions, and their trace if there is a `skip`."""
    with contextlib.nullcontext() if skip is None else lp.trace(skip=skip) as trace:
        start = time.perf_counter()
        for _ in range(times):
            action()
        wait()
        return time.perf_counter() - start, trace


def elementwise(name: str, body: str, device: str) -> Any:
    knl = lp.make_kernel("{[i]: 0<=i<n}", body, name=name)
    return lp.split_iname(knl, "i", 256, outer_tag="g.0", inner_tag="l.0").executor(device)


def call(calls: int = 2000, rounds: int = 50) -> None:
    knl, x, y = elementwise("twice", "y[i] = 2*x[i]", "cpu"), np.ones(8), np.ones(8)
    for label, skip in SKIPS.items():
        runs = (timed(lambda: knl(x=x, y=y), calls, lambda: None, skip) for _ in range(rounds))
        print(f"{label:14}{1e9 * min(seconds for seconds, _ in runs) / calls:8.0f} ns")


def lasting(seconds: float, knl: Any, cupy: Any) -> Action:
    """A call of `knl` on arrays of the size that takes about so long."""

    def call_on(size: int) -> Action:
        x, y = (cupy.ones(size, np.float32) for _ in range(2))
        knl(x=x, y=y)
        return lambda: knl(x=x, y=y)

    size, wait = 1 << 25, cupy.cuda.Device().synchronize
    for _ in range(5):
        size = int(size * seconds / (timed(call_on(size), 500, wait)[0] / 500))
    return call_on(size)


def stream(launches: int = 10_000, rounds: int = 7) -> None:
    """Two kernels take turns on one stream. Each figure is the median of the rounds."""
    cupy = importlib.import_module("cupy")
    bodies = {"twice": "y[i] = 2*x[i]", "wave": "y[i] = sin(x[i]) + y[i]/2"}
    first, second = (
        lasting(KERNEL_SECONDS, elementwise(name, body, "cuda"), cupy)
        for name, body in bodies.items()
    )
    runs: dict[str, list[tuple[float, Any]]] = {label: [] for label in SKIPS}
    for _ in range(rounds):
        for label, skip in SKIPS.items():
            wait = cupy.cuda.Device().synchronize
            runs[label].append(timed(lambda: (first(), second()), launches // 2, wait, skip))

    wall = {label: statistics.median(run[0] for run in runs[label]) for label in SKIPS}
    for label, seconds in wall.items():
        slowdown = seconds / wall["no trace"] - 1
        print(f"{label:14}{1e6 * seconds / launches:8.2f} µs a launch {slowdown:+8.2%}")
    for name in bodies:
        sampled, fenced = (
            [total_of(name, trace) for _, trace in runs[label]]
            for label in ["1 in 100", "every launch"]
        )
        exact = statistics.median(fenced)
        errors = [total / exact - 1 for total in sampled]
        print(
            f"total of {name}: {1e3 * statistics.median(sampled):.1f} ms sampled, "
            f"{1e3 * exact:.1f} ms fenced; error {statistics.median(errors):+.1%}, "
            f"worst round {max(errors, key=abs):+.1%}"
        )
    print(runs["1 in 100"][-1][1])


def total_of(name: str, trace: lp.Trace) -> float:
    return next(it["total_seconds"] for it in trace.to_dict()["kernels"] if it["name"] == name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    for part in [pairs, call, stream]:
        parts.add_parser(part.__name__).set_defaults(part=part)
    parts.choices["pairs"].add_argument("prefix", type=Path)
    options = vars(parser.parse_args())
    options.pop("part")(**options)


if __name__ == "__main__":
    main()
