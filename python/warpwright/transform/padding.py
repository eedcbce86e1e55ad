"""Padding and splitting the axes of arrays."""

from __future__ import annotations

from warpwright._core import apply_step, padding_multiple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import KernelOrUnit, Names

__all__ = [
    "add_padding",
    "find_padding_multiple",
    "split_arg_axis",
    "split_array_axis",
    "split_array_dim",
]


def add_padding(kernel: KernelOrUnit, variable: str, axis: int, align_bytes: int) -> KernelOrUnit:
    """Rounds the stride of `axis`, in elements, up to a multiple of `align_bytes`."""
    return apply_step(kernel, "add_padding", variable=variable, axis=axis, align_bytes=align_bytes)


def split_array_axis(
    kernel: KernelOrUnit, array_names: Names, axis_nr: int, count: int, order: str = "C"
) -> KernelOrUnit:
    """Splits an axis into blocks of `count`. In order F, the index in a block comes first."""
    return apply_step(
        kernel,
        "split_array_axis",
        array_names=array_names,
        axis_nr=axis_nr,
        count=count,
        order=order,
    )


def split_array_dim(
    kernel: KernelOrUnit,
    arrays_and_axes: tuple[Any, ...] | Sequence[tuple[Any, ...]],
    count: int,
    auto_split_inames: bool = True,
    split_kwargs: Mapping[str, Any] | None = None,
) -> KernelOrUnit:
    """Splits axes, each given as `(array, axis)` or `(array, axis, order)`, into blocks of `count`.

    With `auto_split_inames`, the loops that index those axes are split too, with `split_kwargs`.
    """
    is_single = len(arrays_and_axes) > 0 and isinstance(arrays_and_axes[0], str)
    return apply_step(
        kernel,
        "split_array_dim",
        arrays_and_axes=[arrays_and_axes] if is_single else arrays_and_axes,
        count=count,
        auto_split_inames=auto_split_inames,
        split_kwargs=split_kwargs,
    )


def find_padding_multiple(
    kernel: LoopKernel | TranslationUnit,
    variable: str,
    axis: int,
    align_bytes: int,
    allowed_waste: float = 0.1,
) -> int:
    """The least block length on `axis` for which `add_padding` wastes at most `allowed_waste`."""
    return padding_multiple(kernel, variable, axis, align_bytes, allowed_waste)


split_arg_axis = split_array_dim
