"""The kernels of applications.py on a CUDA GPU, beside CuPy and the bandwidth of a copy.

    python benchmarks/applications_gpu.py [--fix-sizes] [NAME ...]

It needs CuPy, whose array operations check each result. Bandwidth counts each array once. If torch
is installed, its convolution (cuDNN, in full `float32`) is a second peer of that kernel.
"""

from __future__ import annotations

import argparse
import importlib.util
from collections.abc import Iterator
from functools import partial
from typing import Any

import cupy
from applications import APPLICATIONS
from bandwidth_gpu import copy_bandwidth, seconds
from measure import Row, check, report

import warpwright as lp

#: How many times as large as on the CPU each problem is.
SCALE = 32


def cudnn_seconds(expected: Any, **arrays: Any) -> float:
    import torch

    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
    x, w, bias = (torch.as_tensor(arrays[name]) for name in ("x", "w", "bias"))

    def layer() -> Any:
        return torch.nn.functional.conv2d(x, w, bias).relu_()

    check("cuDNN's convolution", cupy.asarray(layer()), expected)
    return seconds(cupy, layer)


def rows(names: list[str], fix_sizes: bool, copy: float) -> Iterator[Row]:
    for name in names:
        case = APPLICATIONS[name]
        inputs = case.inputs(SCALE)
        run = lp.auto_schedule(case.kernel(), "cuda", inputs, fix_sizes=fix_sizes).executor("cuda")
        arrays = {key: cupy.asarray(array) for key, array in inputs.items()}
        peer = partial(case.array_operations, cupy, **arrays)
        (z,), expected = run(**arrays)[1], peer()
        check(name, z, expected, outliers=case.outliers)
        own, peers = seconds(cupy, partial(run, **arrays, z=z)), [seconds(cupy, peer)]
        if name == "convolution" and importlib.util.find_spec("torch"):
            peers.append(cudnn_seconds(expected, **arrays))
        share = sum(array.nbytes for array in [z, *arrays.values()]) / own / copy
        yield f"{name}, {share:.0%} of copy", own, {"the faster peer": min(peers)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time the applications on a GPU.")
    parser.add_argument("--fix-sizes", action="store_true", help="compile the sizes in")
    parser.add_argument("names", nargs="*", default=list(APPLICATIONS))
    report(rows(**vars(parser.parse_args()), copy=copy_bandwidth(cupy)))
