"""Steps for the memory system of a GPU. Their kernels still run on every device."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from warpwright.typing import KernelOrUnit, Names

__all__ = [
    "pipeline_prefetch",
    "shuffle_reduction",
    "split_reduction_across_groups",
    "swizzle_array",
]


def split_reduction_across_groups(
    kernel: KernelOrUnit,
    iname: str,
    inner_length: int,
    *,
    num_parts: int | None = None,
    outer_tag: Any = None,
) -> KernelOrUnit:
    """Reduces parts of the terms to global memory, and combines them in a second sub-kernel.

    A part is one block of `inner_length` terms, or with `num_parts` every so many blocks.
    `outer_tag` tags the loop over parts.
    """
    return apply_step(
        kernel,
        "split_reduction_across_groups",
        iname=iname,
        inner_length=inner_length,
        num_parts=num_parts,
        outer_tag=outer_tag,
    )


def pipeline_prefetch(
    kernel: KernelOrUnit, stages: int, temporaries: Names = (), *, align_sources: bool = False
) -> KernelOrUnit:
    """Fetches local tiles `stages - 1` iterations ahead, asynchronously where a GPU can.

    By default it takes every tile that the lanes fill from global memory in a loop. With
    `align_sources`, the arrays that they copy are declared to start at a multiple of 16 bytes.
    """
    return apply_step(
        kernel,
        "pipeline_prefetch",
        stages=stages,
        temporaries=temporaries,
        align_sources=align_sources,
    )


def shuffle_reduction(kernel: KernelOrUnit, inames: Names) -> KernelOrUnit:
    """Makes the reductions over these `l.0` loops use shuffles, where a device has them."""
    return apply_step(kernel, "shuffle_reduction", inames=inames)


def swizzle_array(kernel: KernelOrUnit, variable: str, unit: int = 1) -> KernelOrUnit:
    """Permutes each row of a temporary, in runs of `unit` elements, against bank conflicts."""
    return apply_step(kernel, "swizzle_array", variable=variable, unit=unit)
