"""What is known of the parameters."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from warpwright.typing import Expression, KernelOrUnit, Match

__all__ = ["assume", "fix_parameters"]


def assume(kernel: KernelOrUnit, assumptions: Any) -> KernelOrUnit:
    """Adds a promise about the parameters, as text such as `"n >= 1"` or as an islpy set."""
    return apply_step(kernel, "assume", assumptions=assumptions)


def fix_parameters(
    kernel: KernelOrUnit, *, within: Match = None, **value_dict: Expression
) -> KernelOrUnit:
    """Replaces parameters by numbers, and removes their arguments."""
    return apply_step(kernel, "fix_parameters", within=within, **value_dict)
