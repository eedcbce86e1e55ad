"""How compile time and memory grow with the kernel, and what the import costs.

    python benchmarks/scaling.py [name ...]

Each measurement builds a kernel and generates its OpenCL code in a new process. Memory is the
growth of the peak resident set.
"""

import resource
import subprocess
import sys
import time

import numpy as np
from measure import in_new_process

import warpwright as lp

ROUNDS = 5


def temporaries(count):
    lines = [f"<> t{t} = 0.5*t{t - 1} + x[i]*t{t // 2}" for t in range(1, count - 1)]
    body = ["for i", "<> t0 = x[i]", *lines, f"y[i] = t{count - 2}", "end"]
    return "{[i]: 0 <= i < n}", "\n".join(body), ["i"]


def stores(count):
    lines = [f"y[i, {column}] = {column + 1}*x[i]" for column in range(count)]
    return "{[i]: 0 <= i < n}", "\n".join(["for i", *lines, "end"]), ["i"]


def nests(count):
    domains = [f"{{[i{k}, j{k}]: 0 <= i{k} < n and 0 <= j{k} <= i{k}}}" for k in range(count)]
    lines = [f"y{k}[i{k}] = sum(j{k}, x[j{k}])" for k in range(count)]
    return domains, "\n".join(lines), []


def terms(count):
    total = " + ".join(f"{k + 1}*x[i + {k}]" for k in range(count))
    return "{[i]: 0 <= i < n}", f"y[i] = {total}", ["i"]


FAMILIES = {
    "temporaries": (temporaries, 2_000),
    "stores": (stores, 2_000),
    "nests": (nests, 200),
    "terms": (terms, 10_000),
}


def compile_once(domains, body, parallel):
    knl = lp.add_dtypes(lp.make_kernel(domains, body), {"x": np.float64})
    for name in parallel:
        knl = lp.split_iname(knl, name, 32, outer_tag="g.0", inner_tag="l.0")
    return lp.generate_code_v2(knl).device_code()


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(family, count):
    compile_once(*family(4))
    text = family(count)
    before, start = peak_megabytes(), time.perf_counter()
    compile_once(*text)
    return time.perf_counter() - start, peak_megabytes() - before, peak_megabytes()


def best(family, count):
    return np.min([in_new_process(measure, family, count) for _ in range(ROUNDS)], axis=0)


def import_seconds(module):
    script = f"from time import perf_counter as t; s = t(); import {module}; print(t() - s)"
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(10))


def main():
    print(f"{'':12}{'size':>8}{'ms':>10}{'MB added':>10}{'MB in all':>11}")
    for name in sys.argv[1:] or FAMILIES:
        family, count = FAMILIES[name]
        small, large = best(family, count), best(family, 10 * count)
        for size, (seconds, added, total) in [(count, small), (10 * count, large)]:
            print(f"{name:12}{size:8}{1e3 * seconds:10.1f}{added:10.1f}{total:11.1f}")
        slower, larger = large[0] / small[0], large[1] / max(small[1], 0.1)
        print(f"{name:12}{'ratio':>8}{slower:10.1f}{larger:10.1f}")
    if not sys.argv[1:]:
        ours, theirs = import_seconds("warpwright"), import_seconds("loopy")
        print(f"import: {1e3 * ours:.1f} ms, loopy {1e3 * theirs:.1f} ms, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
