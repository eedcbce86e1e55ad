"""Turning reductions into statements."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.typing import KernelOrUnit, Names

__all__ = ["realize_reduction"]


def realize_reduction(
    t_unit: KernelOrUnit,
    insn_id_filter: Names | None = None,
    unknown_types_ok: bool = True,
    automagic_scans_ok: bool = False,
    force_scan: bool = False,
    force_outer_iname_for_scan: str | None = None,
) -> KernelOrUnit:
    """Replaces reductions by statements on accumulators, which later steps can then transform.

    A reduction whose terms only grow in number along an outer loop can become a scan:
    `automagic_scans_ok` makes one where it can, and `force_scan` refuses any other reduction.
    """
    return apply_step(
        t_unit,
        "realize_reduction",
        insn_id_filter=insn_id_filter,
        unknown_types_ok=unknown_types_ok,
        automagic_scans_ok=automagic_scans_ok,
        force_scan=force_scan,
        force_outer_iname_for_scan=force_outer_iname_for_scan,
    )
