"""Dense copies of the sub-arrays that a callee works on."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.typing import KernelOrUnit, Names

__all__ = ["pack_and_unpack_args_for_call"]


def pack_and_unpack_args_for_call(
    t_unit: KernelOrUnit,
    call_name: str,
    args_to_pack: Names | None = None,
    args_to_unpack: Names | None = None,
) -> KernelOrUnit:
    """Passes private copies of sub-arrays to `call_name`, and copies its results back.

    The two lists name arrays of the caller; by default, all.
    """
    return apply_step(
        t_unit,
        "pack_and_unpack_args_for_call",
        call_name=call_name,
        args_to_pack=args_to_pack,
        args_to_unpack=args_to_unpack,
    )
