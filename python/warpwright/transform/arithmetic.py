"""Rewriting arithmetic."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from warpwright.typing import KernelOrUnit, Names

__all__ = ["collect_common_factors_on_increment", "fold_constants"]


def fold_constants(kernel: KernelOrUnit) -> KernelOrUnit:
    """Evaluates the exact operations on literals, and simplifies affine indices."""
    return apply_step(kernel, "fold_constants")


def collect_common_factors_on_increment(
    kernel: KernelOrUnit, var_name: str, vary_by_axes: Names | Iterable[int] = ()
) -> KernelOrUnit:
    """Takes the factors that all increments of a temporary share out to where it is read.

    The factors may depend on the indices along `vary_by_axes`.
    """
    return apply_step(
        kernel, "collect_common_factors_on_increment", var_name=var_name, vary_by_axes=vary_by_axes
    )
