"""Checking a transformed kernel against a reference, on random data."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

import numpy as np

from warpwright import _core
from warpwright.diagnostic import AutomaticTestFailure, LoopyError
from warpwright.kernel.array import FixedStrideArrayDimTag, VectorArrayDimTag
from warpwright.kernel.data import ValueArg
from warpwright.transform.settings import set_options
from warpwright.typing import auto

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit

    Array = np.ndarray[Any, Any]
    Check = Callable[[Array, Array], tuple[bool, "str | None"]]

#: How long the timed calls should take together, in seconds.
_TIMING_BUDGET = 0.05


def auto_test_vs_ref(
    ref_prog: TranslationUnit,
    ctx: Any,
    test_prog: TranslationUnit | None = None,
    op_count: Any = (),
    op_label: Any = (),
    parameters: Mapping[str, Any] | None = None,
    print_ref_code: bool = False,
    print_code: bool = True,
    warmup_rounds: int = 2,
    dump_binary: bool = False,
    fills_entire_output: bool | None = None,
    do_check: bool = True,
    check_result: Check | None = None,
    max_test_kernel_count: int = 1,
    quiet: bool = False,
    blacklist_ref_vendors: Iterable[str] = (),
    ref_entrypoint: str | None = None,
    test_entrypoint: str | None = None,
) -> dict[str, Any]:
    """Runs both units on the same random inputs, compares their outputs, and times `test_prog`.

    `ctx` is a pyopencl context, `"cpu"` or `"cuda"`; the reference runs there too. `parameters`
    gives the value arguments. `check_result(result, reference)` returns whether they agree and, if
    not, why. A difference raises `AutomaticTestFailure`. The result holds the times, in seconds.
    """
    if dump_binary:
        raise LoopyError("the option `dump_binary` is not implemented: set WARPWRIGHT_DUMP instead")
    reference = _Trial(ref_prog, ref_entrypoint, ctx, parameters or {})
    tested = _Trial(test_prog or ref_prog, test_entrypoint, ctx, parameters or {})
    for trial, is_shown in [(reference, print_ref_code), (tested, print_code)]:
        if is_shown and not quiet:
            print(trial.executor.get_highlighted_code(trial.kernel.name))

    inputs = reference.random_arrays()
    times: dict[str, Any] = {}
    if do_check:
        expected = reference.run(inputs)
        times["ref_elapsed_wall"] = times["ref_elapsed_event"] = reference.time_call(0, 0)
        _compare(tested.run(inputs), expected, check_result or _is_close)
    else:
        tested.run(inputs)
    seconds = tested.time_call(warmup_rounds, _TIMING_BUDGET)
    if not quiet:
        counts, labels = np.atleast_1d(op_count), np.atleast_1d(op_label)
        rates = "".join(
            f", {count / seconds:g} {label}/s" for count, label in zip(counts, labels, strict=False)
        )
        print(f"{tested.kernel.name}: {seconds:g} s a call{rates}")
    return {
        **times,
        "elapsed_wall": seconds,
        "elapsed_event": seconds,
        "elapsed_event_marker": seconds,
    }


class _Trial:
    """One entry point on one device, with its arguments."""

    def __init__(
        self,
        unit: TranslationUnit,
        entrypoint: str | None,
        device: Any,
        parameters: Mapping[str, Any],
    ) -> None:
        unit = _core.make_program(unit)
        unit = unit if entrypoint is None else unit.with_entrypoints([entrypoint])
        unit = _core.infer_unknown_types(set_options(unit, return_dict=True, no_numpy=False), True)
        self.kernel: LoopKernel = unit.default_entrypoint
        self.executor = unit.executor(device)
        self.queue: tuple[Any, ...] = ()
        if not isinstance(device, str):
            import pyopencl

            self.queue = (pyopencl.CommandQueue(device),)
        self.parameters = parameters
        self.arrays = [arg for arg in self.kernel.args if not isinstance(arg, ValueArg)]
        self.arguments = {
            name: parameters[name]
            for name in self.kernel.get_unwritten_value_args() & {*parameters}
        }

    def random_arrays(self) -> dict[str, Array]:
        """Values for each array that a call takes, and zeros for those that it only gives."""
        rng = np.random.default_rng(0)
        arrays = {arg.name: self._allocate(arg) for arg in self.arrays}
        for arg in self.arrays:
            if arg.is_input:
                _randomize(arrays[arg.name], rng)
        return arrays

    def run(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """The outputs, given arrays of these values in this kernel's own layout."""
        for arg in self.arrays:
            array = self.arguments[arg.name] = self._allocate(arg)
            if arg.name in values:
                count = min(array.size, values[arg.name].size)
                array.flat[:count] = values[arg.name].flat[:count]
        outputs = self.executor(*self.queue, **self.arguments)[1]
        return {name: np.array(array) for name, array in outputs.items()}

    def time_call(self, warmup_rounds: int, budget: float) -> float:
        """The least time of one call, with the copies of its arrays, in about `budget` seconds of
        tries.
        """
        times: list[float] = []
        while len(times) <= warmup_rounds or sum(times[warmup_rounds:]) < budget:
            start = time.perf_counter()
            self.executor(*self.queue, **self.arguments)
            times.append(time.perf_counter() - start)
        return min(times[warmup_rounds:])

    def _allocate(self, arg: Any) -> Array:
        """Zeros, with the argument's shape and strides."""
        if not isinstance(arg.shape, tuple) or None in arg.shape:
            raise LoopyError(f"`auto_test_vs_ref` needs the shape of `{arg.name}`")
        shape, dtype = [self._value(length) for length in arg.shape], arg.dtype.numpy_dtype
        tags = arg.dim_tags
        if not all(
            isinstance(tag, FixedStrideArrayDimTag | VectorArrayDimTag)
            and getattr(tag, "stride", 1) is not auto
            for tag in tags
        ):
            return np.zeros(shape, dtype)
        lanes = [
            length
            for length, tag in zip(shape, tags, strict=True)
            if isinstance(tag, VectorArrayDimTag)
        ]
        unit = 1 << (lanes[0] - 1).bit_length() if lanes else 1
        strides = [unit * self._value(tag.stride) if hasattr(tag, "stride") else 1 for tag in tags]
        size = unit + sum(
            stride * max(length - 1, 0) for stride, length in zip(strides, shape, strict=True)
        )
        return np.ndarray(
            shape,
            dtype,
            np.zeros(size, dtype),
            strides=[dtype.itemsize * stride for stride in strides],
        )

    def _value(self, expression: Any) -> int:
        from pymbolic import evaluate

        from warpwright.symbolic import get_dependencies

        if missing := get_dependencies(expression).difference(self.parameters):
            raise LoopyError(f"`auto_test_vs_ref` needs `{min(missing)}` in `parameters`")
        context: dict[str, Any] = {"min": min, "max": max, **self.parameters}
        return int(evaluate(expression, context))


def _randomize(array: Array, rng: np.random.Generator) -> None:
    kind = array.dtype.kind
    if array.dtype.names is not None:
        for member in array.dtype.names:
            _randomize(array[member], rng)
    elif kind in "biu":
        array[...] = rng.integers(0, 2 if kind == "b" else 100, array.shape)
    else:
        array[...] = rng.random(array.shape) + (1j * rng.random(array.shape) if kind == "c" else 0)


def _compare(results: Mapping[str, Array], expected: Mapping[str, Array], check: Check) -> None:
    """Compares in the order of the indices, as far as both go: splitting an axis may pad
    an array.
    """
    for name, reference in expected.items():
        if name not in results:
            raise AutomaticTestFailure(f"the tested kernel has no output `{name}`")
        result = results[name].ravel()
        if result.size < reference.size:
            raise AutomaticTestFailure(f"`{name}` has {result.size} elements, not {reference.size}")
        agree, reason = check(result[: reference.size], reference.ravel())
        if not agree:
            raise AutomaticTestFailure(f"`{name}` differs from the reference: {reason}")


def _is_close(result: Array, reference: Array) -> tuple[bool, str | None]:
    if reference.dtype.names is not None:
        verdicts = (
            _is_close(result[member], reference[member]) for member in reference.dtype.names
        )
        return next((verdict for verdict in verdicts if not verdict[0]), (True, None))
    if reference.dtype.kind in "biu":
        wrong = result != reference
    else:
        # The last place of a bfloat16 is worth up to 2**-7 of it.
        share = 2**-6 if reference.dtype.name == "bfloat16" else 1e-3
        wide = np.promote_types(reference.dtype, np.float32)
        wrong = ~np.isclose(result, reference.astype(wide), rtol=share, atol=1e-3, equal_nan=True)
    if not wrong.any():
        return True, None
    first = int(wrong.argmax())
    return (
        False,
        f"{wrong.sum()} elements, first number {first}: {result[first]}, not {reference[first]}",
    )
