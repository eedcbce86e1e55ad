"""What executors ask of array packages. Each is used only after one of its objects was passed."""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib import import_module
from inspect import signature
from math import prod
from typing import Any

import numpy as np

from warpwright import _core
from warpwright._drivers import pyopencl_folders

Shape = tuple[int, ...]
#: For an array that is not dense in C order: its bytes, those before element zero, and its strides.
Storage = tuple[int, int, Shape] | None
_BYTE = np.dtype(np.uint8)


def new_numpy_array(shape: Shape, dtype: np.dtype[Any], storage: tuple[int, int, Shape]) -> Any:
    """An unset numpy array with gaps, or in another order."""
    size, offset, strides = storage
    return np.ndarray(shape, dtype, np.empty(size, np.uint8), offset, strides)


def new_opencl_array(
    shape: Shape, dtype: np.dtype[Any], strides: Shape, storage: Storage, queue: Any, allocator: Any
) -> Any:
    """An unset pyopencl array."""
    array, has_shortcut = _opencl_array_class()
    memory, offset = None, 0
    if storage is not None:
        size, offset, _ = storage
        memory = new_opencl_array((size,), _BYTE, (1,), None, queue, allocator).base_data
    if not has_shortcut:
        return array(queue, shape, dtype, "C", allocator, memory, offset, strides)
    return array(
        None, shape, dtype, "C", allocator, memory, offset, strides,
        _fast=True, _size=prod(shape), _context=queue.context, _queue=queue,
    )  # fmt: skip


@cache
def _opencl_array_class() -> tuple[Any, bool]:
    """pyopencl's `Array`, and whether it can skip its checks, which take longer than a launch."""
    array = import_module("pyopencl.array").Array
    return array, {"_fast", "_size", "_context", "_queue"} <= {*signature(array).parameters}


def new_cupy_array(shape: Shape, dtype: np.dtype[Any], storage: Storage, gpu: int) -> Any:
    """An unset CuPy array on the GPU `gpu`."""
    cupy = sys.modules["cupy"]
    if cupy.cuda.runtime.getDevice() != gpu:
        with cupy.cuda.Device(gpu):
            return new_cupy_array(shape, dtype, storage, gpu)
    if storage is None:
        return cupy.ndarray(shape, dtype)
    size, offset, strides = storage
    return cupy.ndarray(shape, dtype, cupy.cuda.alloc(size) + offset, strides)


def new_tensor(shape: Shape, dtype: str, storage: Storage, gpu: int | None) -> Any:
    """An unset tensor on the GPU `gpu`, or on the host."""
    torch, options = sys.modules["torch"], _tensor_options(dtype, gpu)
    if storage is None:
        return torch.empty(shape, **options)
    size, offset, strides = storage
    itemsize = options["dtype"].itemsize
    steps = [stride // itemsize for stride in strides]
    return torch.empty(size // itemsize, **options).as_strided(shape, steps, offset // itemsize)


@cache
def _tensor_options(dtype: str, gpu: int | None) -> dict[str, Any]:
    torch = sys.modules["torch"]
    if not isinstance(getattr(torch, dtype, None), torch.dtype):
        raise TypeError(f"torch has no dtype for an output of {dtype}: pass out_host=True")
    return {
        "dtype": getattr(torch, dtype),
        "device": torch.device("cpu") if gpu is None else torch.device("cuda", gpu),
    }


def describe_tensor(tensor: Any) -> tuple[str, int, int | None, list[tuple[int, int]]]:
    """The dtype's name, the address, the GPU, and each axis's length and stride."""
    device = tensor.device
    if device.type not in ("cpu", "cuda"):
        raise TypeError(f"kernels do not run on {device}")
    return (
        str(tensor.dtype).removeprefix("torch."),
        tensor.data_ptr(),
        device.index if tensor.is_cuda else None,
        list(zip(tensor.shape, tensor.stride(), strict=True)),
    )


def plain_array(operand: Any) -> Any:
    """An aligned array in the machine's byte order that holds the operand's values."""
    if hasattr(operand, "resolve_conj"):
        return operand.resolve_conj().resolve_neg()
    if hasattr(operand, "base_data") or hasattr(operand, "__cuda_array_interface__"):
        return operand
    array = np.asarray(operand)
    return array.astype(array.dtype.newbyteorder("="))


def dense_copy(array: Any, by_columns: bool, queue: Any) -> Any:
    """A copy without gaps: in C order, or with each matrix stored column by column."""
    turns = by_columns and array.ndim > 1
    if queue is not None:
        axes = "bij"[-array.ndim :] if array.ndim else ""
        order = [*range(array.ndim - 2), array.ndim - 1, array.ndim - 2]
        stored = "".join(axes[axis] for axis in order) if turns else axes
        copy = _core.einsum(f"{axes}->{stored}", (array,), None, None, queue)
        return copy.transpose(order) if turns else copy
    if turns:
        return dense_copy(array.swapaxes(-1, -2), False, None).swapaxes(-1, -2)
    if hasattr(array, "clone"):
        return array.clone(memory_format=sys.modules["torch"].contiguous_format)
    return array.copy(order="C")


def take_part(whole: Any, axes: list[int], indices: list[int], rank: int) -> Any:
    """One part along `sep` axes, from a whole array or from nested sequences of parts."""
    if getattr(whole, "ndim", None) == len(axes) + rank and whole.dtype != object:
        chosen = dict(zip(axes, indices, strict=True))
        return whole[(*(chosen.get(axis, slice(None)) for axis in range(whole.ndim)), ...)]
    for index in indices:
        whole = whole[index]
    return whole


def on_host(arrays: tuple[Any, ...], queue: Any) -> tuple[Any, ...]:
    """Copies in host memory of those that are on a device."""

    def fetch(array: Any) -> Any:
        if hasattr(array, "get"):
            return array.get() if queue is None else array.get(queue)
        return array.cpu() if hasattr(array, "cpu") else array

    return tuple(map(fetch, arrays))


def pyopencl_header_options() -> list[str]:
    """The build options under which OpenCL C finds pyopencl's headers."""
    return [f"-I{os.path.join(folder, 'cl')}" for folder in pyopencl_folders()]
