"""The kernels and functions in a translation unit."""

from __future__ import annotations

from warpwright import _core
from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import KernelOrUnit

__all__ = ["merge", "rename_callable"]


def merge(translation_units: Iterable[LoopKernel | TranslationUnit]) -> TranslationUnit:
    """One unit with the kernels, functions and entry points of all."""
    return _core.merge_units(list(translation_units))


def rename_callable(
    t_unit: KernelOrUnit, old_name: str, new_name: str | None = None, existing_ok: bool = False
) -> KernelOrUnit:
    """Renames a kernel or a function, and every call of it. By default the name is made up."""
    return apply_step(
        t_unit, "rename_callable", old_name=old_name, new_name=new_name, existing_ok=existing_ok
    )
