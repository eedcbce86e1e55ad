"""What the example programs share: their options, arrays on a device, and the reports."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import warpwright as lp


def parser(description: str | None, size: int) -> argparse.ArgumentParser:
    """The options that every example takes."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--device",
        choices=["cpu", "opencl", "cuda"],
        default="cpu",
        help="opencl keeps its arrays in pyopencl, and cuda in CuPy",
    )
    parser.add_argument("--size", type=int, default=size, help="default: %(default)s")
    parser.add_argument("--tune", type=float, metavar="SECONDS", help="search for schedules first")
    parser.add_argument("--explain", action="store_true", help="report on each kernel")
    parser.add_argument("--trace", action="store_true", help="time a sample of the calls")
    return parser


class Harness:
    """Runs an example as its options ask."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.device = options.device
        if self.device == "opencl":
            import pyopencl

            self.queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))

    def put(self, array: np.ndarray) -> Any:
        """A copy of `array` on the device. Kernels run where their arrays live."""
        if self.device == "cuda":
            import cupy

            return cupy.asarray(array)
        if self.device == "opencl":
            import pyopencl.array

            return pyopencl.array.to_device(self.queue, array)
        return array.copy()

    def get(self, array: Any) -> np.ndarray:
        """The values of an array on the device."""
        return np.asarray(array) if self.device == "cpu" else array.get()

    def schedule(self, knl: lp.TranslationUnit, sizes: dict[str, Any]) -> Any:
        """An executor for `knl` under the fastest schedule that is known."""
        if self.options.tune:
            print(lp.tune(knl, self.device, sizes, budget=self.options.tune))
        knl = lp.auto_schedule(knl, self.device, sizes)  # finds what any earlier run has tuned
        if self.options.explain:
            print(lp.explain(knl, self.device, sizes))
        return knl.executor()

    @contextmanager
    def traced(self) -> Iterator[None]:
        """Times every tenth call of each kernel in the block, if the options ask for that."""
        if not self.options.trace:
            yield
            return
        with lp.trace(skip=9) as trace:
            yield
        print(trace)


def check(what: str, error: float, bound: float) -> None:
    """Prints an error, and ends the program if it is past its bound."""
    print(f"{what}: {error:.1e} (at most {bound:.1e})")
    if not error <= bound:
        raise SystemExit("the result is wrong")
