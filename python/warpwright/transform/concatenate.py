"""Joining arrays."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.typing import KernelOrUnit, Names

__all__ = ["concatenate_arrays"]


def concatenate_arrays(
    kernel: KernelOrUnit, array_names: Names, new_name: str | None = None, axis_nr: int = 0
) -> KernelOrUnit:
    """Replaces arrays by one that holds them end to end along an axis."""
    return apply_step(
        kernel, "concatenate_arrays", array_names=array_names, new_name=new_name, axis_nr=axis_nr
    )
