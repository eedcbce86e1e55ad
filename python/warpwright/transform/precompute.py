"""Storing the values of a rule ahead of their uses."""

from __future__ import annotations

from warpwright._core import apply_step
from warpwright.types import to_loopy_type
from warpwright.typing import auto

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from warpwright.kernel.data import AddressSpace
    from warpwright.typing import Expression, KernelOrUnit, Match, Names, ToLoopyTypeConvertible

__all__ = ["precompute"]


def precompute(
    program: KernelOrUnit,
    subst_use: Expression | Sequence[Expression],
    sweep_inames: Names | None = None,
    within: Match = None,
    *,
    storage_axes: Sequence[str | int] | None = None,
    temporary_name: str | None = None,
    precompute_inames: Names | None = None,
    precompute_outer_inames: Names | None = None,
    storage_axis_to_tag: Mapping[str, Any] | None = None,
    default_tag: Any = None,
    dtype: ToLoopyTypeConvertible = None,
    fetch_bounding_box: bool = False,
    temporary_address_space: AddressSpace | str | type[auto] | None = None,
    compute_insn_id: str | None = None,
    _enable_mirgecom_workaround: bool = False,
) -> KernelOrUnit:
    """Stores the values that a rule takes over `sweep_inames` in a temporary, and reads them there.

    `subst_use` is the rule's name, perhaps with a tag (`f$x`), or uses such as `f(i, j)` whose
    footprint is to be stored. The temporary is `{rule}_0`, and is filled inside
    `precompute_outer_inames`. Outer loops of one iteration always keep their names, which is what
    `_enable_mirgecom_workaround` asks for.
    """
    return apply_step(
        program,
        "precompute",
        subst_use=subst_use,
        sweep_inames=sweep_inames,
        within=within,
        storage_axes=storage_axes,
        temporary_name=temporary_name,
        precompute_inames=precompute_inames,
        precompute_outer_inames=precompute_outer_inames,
        storage_axis_to_tag=storage_axis_to_tag,
        default_tag=default_tag,
        dtype=None if dtype is None or dtype is auto else to_loopy_type(dtype),
        fetch_bounding_box=fetch_bounding_box,
        temporary_address_space=None
        if temporary_address_space is auto
        else temporary_address_space,
        compute_insn_id=compute_insn_id,
    )
