"""get_op_map and get_mem_access_map beside loopy's, on the workloads that loopy can count.

    python benchmarks/counting.py [--mean RATIO] [name ...]

Each side counts a kernel that it has just built, so that neither finds a remembered result.
Times are CPU times, which other work on the machine disturbs least.
"""

import argparse
import importlib
import os
import statistics
import sys
import time
import warnings

from workloads import WORKLOADS

FUNCTIONS = ["get_op_map", "get_mem_access_map"]
TRIES = {"loopy": 3, "warpwright": 30}


def best_time(module, function, workload):
    lp = importlib.import_module(module)
    times = []
    for _ in range(TRIES[module]):
        knl = workload.build(lp)
        start = time.process_time()
        getattr(lp, function)(knl, count_redundant_work=True, subgroup_size=32)
        times.append(time.process_time() - start)
    return min(times)


def ratios(function, names):
    for name in names:
        ours = best_time("warpwright", function, WORKLOADS[name])
        try:
            theirs = best_time("loopy", function, WORKLOADS[name])
        except ValueError:
            print(f"  {name:20}{'cannot count':>12}{ours * 1e6:10.0f} µs")
            continue
        print(f"  {name:20}{theirs * 1e3:9.1f} ms{ours * 1e6:10.0f} µs{theirs / ours:8.0f}x")
        yield theirs / ours


def main():
    parser = argparse.ArgumentParser(description="Time counting beside loopy.")
    parser.add_argument("--mean", type=float, default=0, help="fail below this geometric mean")
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    options = parser.parse_args()
    os.environ["LOOPY_NO_CACHE"] = "1"
    warnings.simplefilter("ignore")

    means = []
    for function in FUNCTIONS:
        print(f"{function:22}{'loopy':>12}{'warpwright':>13}")
        means.append(statistics.geometric_mean(ratios(function, options.names)))
        print(f"  {'geometric mean':45}{means[-1]:8.0f}x")
    return 0 if min(means) >= options.mean else 1


if __name__ == "__main__":
    sys.exit(main())
