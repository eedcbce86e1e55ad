"""For scripts that settle Fortran's divisions after fixing the types of parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warpwright.typing import KernelOrUnit


def specialize_fortran_division(t_unit: KernelOrUnit) -> KernelOrUnit:
    """`t_unit` itself: `parse_fortran` settles whether each division truncates, or refuses it."""
    return t_unit
