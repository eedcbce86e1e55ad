"""Keeping temporaries across global barriers."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.typing import KernelOrUnit

__all__ = ["save_and_reload_temporaries"]


def save_and_reload_temporaries(
    t_unit: KernelOrUnit, entrypoint: str | None = None
) -> KernelOrUnit:
    """Keeps the private and local values that outlive a sub-kernel in global memory."""
    return apply_step(t_unit, "save_and_reload_temporaries", entrypoint=entrypoint)
