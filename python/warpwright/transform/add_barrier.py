"""Barriers between statements."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from warpwright.typing import KernelOrUnit, Match, Names

__all__ = ["add_barrier"]


def add_barrier(
    kernel: KernelOrUnit,
    insn_before: Match = "",
    insn_after: Match = "",
    id_based_on: str | None = None,
    tags: Any = None,
    synchronization_kind: str = "global",
    mem_kind: str | None = None,
    within_inames: Names | None = None,
) -> KernelOrUnit:
    """Adds a barrier after the statements `insn_before` and before the statements `insn_after`.

    `synchronization_kind` says who waits and `mem_kind` which memory is ordered: `"local"` or
    `"global"`.
    """
    return apply_step(
        kernel,
        "add_barrier",
        insn_before=insn_before or None,
        insn_after=insn_after or None,
        id_based_on=id_based_on,
        tags=tags,
        synchronization_kind=synchronization_kind,
        mem_kind=mem_kind,
        within_inames=within_inames,
    )
