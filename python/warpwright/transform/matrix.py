"""Blocks of contractions."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from warpwright.typing import KernelOrUnit

__all__ = ["map_contraction"]


def map_contraction(
    kernel: KernelOrUnit,
    rows: str,
    columns: str,
    *,
    unit: str,
    tile: Sequence[int],
    registers: Sequence[int],
    vector: int = 1,
    left: str = "local",
    right: str = "local",
    group_axes: Sequence[int] = (1, 0),
    precision: str = "full",
) -> KernelOrUnit:
    """Computes a sum of products tile by tile, with a group for each tile of the results.

    `tile` gives a group's rows and columns, and the terms that it takes at a time. `registers`
    gives the rows and columns that one lane holds. `left` and `right` say where each operand is
    read from: "direct", "local" or "packed". The units "mma" and "wgmma" take float32 with the
    `precision` "split", "double" or "tf32".
    """
    return apply_step(
        kernel,
        "map_contraction",
        rows=rows,
        columns=columns,
        unit=unit,
        tile=tile,
        registers=registers,
        vector=vector,
        left=left,
        right=right,
        group_axes=group_axes,
        precision=precision,
    )
