"""Fusing many sibling loops."""

from __future__ import annotations

from warpwright import _core
from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import KernelOrUnit, Names

__all__ = ["get_kennedy_unweighted_fusion_candidates", "rename_inames_in_batch"]


def get_kennedy_unweighted_fusion_candidates(
    kernel: LoopKernel | TranslationUnit, candidates: Names, *, prefix: str = "ifused"
) -> Mapping[str, frozenset[str]]:
    """Groups sibling loops so that fusing each group keeps the results.

    The keys are unused names like `prefix`. Pass the result to `rename_inames_in_batch`.
    """
    return {
        name: frozenset(loops) for name, loops in _core.fusion_groups(kernel, candidates, prefix)
    }


def rename_inames_in_batch(kernel: KernelOrUnit, batches: Mapping[str, Names]) -> KernelOrUnit:
    """Fuses each group of loops under its key."""
    return apply_step(kernel, "rename_inames_in_batch", batches=batches)
