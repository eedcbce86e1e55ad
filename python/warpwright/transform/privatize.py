"""Giving temporaries a copy for each iteration of a loop, and taking it away."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.typing import KernelOrUnit, Names

__all__ = ["privatize_temporaries_with_inames", "unprivatize_temporaries_with_inames"]


def privatize_temporaries_with_inames(
    kernel: KernelOrUnit, privatizing_inames: Names, only_var_names: Names | None = None
) -> KernelOrUnit:
    """Gives the temporaries that are written in these loops an axis for each of them."""
    return apply_step(
        kernel,
        "privatize_temporaries_with_inames",
        privatizing_inames=privatizing_inames,
        only_var_names=only_var_names,
    )


def unprivatize_temporaries_with_inames(
    kernel: KernelOrUnit, privatizing_inames: Names, only_var_names: Names | None = None
) -> KernelOrUnit:
    """Removes the axes of temporaries that these loops index."""
    return apply_step(
        kernel,
        "unprivatize_temporaries_with_inames",
        privatizing_inames=privatizing_inames,
        only_var_names=only_var_names,
    )
