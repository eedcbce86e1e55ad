"""Speed beside loopy, as ratios from one run (above 1 means faster than loopy).

    python speed.py compile        build, transform and generate code, first time seen
    python speed.py run-opencl     kernel time, both on the same OpenCL device
    python speed.py run-cpu        kernel time on the CPU target; loopy on OpenCL (PoCL)
    python speed.py call           one call of a tiny kernel on the CPU target

Exits 1 if the geometric mean is under --mean or the worst ratio under --worst.
Needs loopy==2025.2, islpy==2025.2.5 and pyopencl.
"""

from __future__ import annotations

import argparse
import importlib
import multiprocessing
import os
import statistics
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from types import ModuleType

import numpy as np
from workloads import LANGUAGE, Workload, executor_for, opencl_queue, relative_error

Seconds = dict[str, float]
Registry = dict[str, Workload]


def tiny_kernel(lp: ModuleType, **options: object) -> object:
    knl = lp.make_kernel(
        "{[w]: 0 <= w < count}", "twice[w] = 2*once[w]", lang_version=LANGUAGE, **options
    )
    return lp.add_dtypes(knl, {"once": np.float64})


def fastest(action: Callable[[], object], number: int = 1) -> float:
    """The best time of at least five tries, spread over at least 0.4 s."""
    times: list[float] = []
    while len(times) < 5 or sum(times) < 0.4:
        times.append(timeit.timeit(action, number=number))
    return min(times) / number


def time_compile(lp: ModuleType, registry: Registry) -> Seconds:
    lp.generate_code_v2(tiny_kernel(lp)).device_code()  # pays for lazy imports
    seconds = {}
    for name, workload in registry.items():
        start = time.perf_counter()
        code = lp.generate_code_v2(workload.build(lp)).device_code()
        seconds[name] = time.perf_counter() - start
        assert "__kernel" in code, "both sides must generate OpenCL"
    return seconds


def time_run(lp: ModuleType, workload: Workload, device: str) -> float:
    execute = executor_for(workload.build(lp), lp, device)
    arguments = workload.inputs(np.random.default_rng(1), workload.timed_size)
    expected = workload.reference(**arguments)
    outputs = execute(**arguments)
    error = relative_error(outputs, expected)
    if not error <= 10 * workload.tolerance:
        raise AssertionError(f"{workload.name}: error {error:.1e} at the timed size")
    arguments.update(outputs)
    if device == "cpu":
        return fastest(lambda: execute(**arguments))

    from pyopencl.array import to_device

    queue = opencl_queue()
    resident = {
        name: to_device(queue, value) if isinstance(value, np.ndarray) else value
        for name, value in arguments.items()
    }
    return fastest(lambda: (execute(**resident), queue.finish()))


def time_opencl(lp: ModuleType, registry: Registry) -> Seconds:
    return {name: time_run(lp, workload, "opencl") for name, workload in registry.items()}


def time_cpu(lp: ModuleType, registry: Registry) -> Seconds:
    device = "opencl" if lp.__name__ == "loopy" else "cpu"  # loopy's C has no parallel loops
    return {name: time_run(lp, workload, device) for name, workload in registry.items()}


def time_call(lp: ModuleType, _: Registry) -> Seconds:
    execute = tiny_kernel(lp, target=lp.ExecutableCTarget()).executor()
    once, twice = np.arange(8.0), np.empty(8)
    execute(once=once, twice=twice)
    np.testing.assert_array_equal(twice, 2 * once)
    return {
        "given output": fastest(lambda: execute(once=once, twice=twice), 2000),
        "new output": fastest(lambda: execute(once=once), 2000),
    }


MEASURES = {
    "compile": time_compile,
    "run-opencl": time_opencl,
    "run-cpu": time_cpu,
    "call": time_call,
}


def measure(what: str, module: str, workloads: str, names: list[str]) -> Seconds:
    warnings.simplefilter("ignore")
    registry = importlib.import_module(workloads).WORKLOADS
    chosen = {name: registry[name] for name in names or registry}
    return MEASURES[what](importlib.import_module(module), chosen)


def in_new_process(what: str, module: str, workloads: str, names: list[str]) -> Seconds:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, what, module, workloads, names).result()


def main() -> int:
    parser = argparse.ArgumentParser(description="Speed beside loopy.")
    parser.add_argument("what", choices=list(MEASURES))
    parser.add_argument("--module", default="warpwright")
    parser.add_argument("--workloads", default="workloads", help="a module with WORKLOADS")
    parser.add_argument("--mean", type=float, default=0)
    parser.add_argument("--worst", type=float, default=0)
    parser.add_argument("--rounds", type=int, default=3, help="new processes for each side")
    parser.add_argument("names", nargs="*", help="the workloads to time; by default, all")
    options = parser.parse_intermixed_args()
    if options.what == "compile":
        os.environ.update(LOOPY_NO_CACHE="1", WARPWRIGHT_NO_CACHE="1")

    rounds = [
        [
            in_new_process(options.what, module, options.workloads, options.names)
            for module in ("loopy", options.module)
        ]
        for _ in range(options.rounds)
    ]
    print(f"{'':22}{'loopy ms':>12}{options.module + ' ms':>16}{'ratio':>9}")
    ratios = {}
    for name in rounds[0][0]:
        theirs, ours = (min(pair[side][name] for pair in rounds) for side in (0, 1))
        ratios[name] = theirs / ours
        print(f"{name:22}{1e3 * theirs:12.4f}{1e3 * ours:16.4f}{ratios[name]:9.2f}")
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    print(f"{options.what}: geometric mean {mean:.2f}x, worst {ratios[worst]:.2f}x ({worst})")
    return 0 if mean >= options.mean and ratios[worst] >= options.worst else 1


if __name__ == "__main__":
    sys.exit(main())
