"""The kernels and functions in a translation unit."""

from __future__ import annotations

from warpwright import _core
from warpwright._core import apply_step
from warpwright.diagnostic import LoopyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from warpwright.kernel import LoopKernel
    from warpwright.kernel.function_interface import InKernelCallable
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import KernelOrUnit

__all__ = ["inline_callable_kernel", "merge", "register_callable", "rename_callable"]


def inline_callable_kernel(translation_unit: KernelOrUnit, function_name: str) -> KernelOrUnit:
    """Replaces each call of a kernel by that kernel's statements."""
    return apply_step(translation_unit, "inline_callable_kernel", function_name=function_name)


def merge(translation_units: Iterable[LoopKernel | TranslationUnit]) -> TranslationUnit:
    """One unit with the kernels, functions and entry points of all."""
    return _core.merge_units(list(translation_units))


def register_callable(
    translation_unit: LoopKernel | TranslationUnit,
    function_identifier: str,
    callable_: InKernelCallable,
    redefining_not_ok: bool = True,
) -> TranslationUnit:
    """Makes calls of `function_identifier` go to `callable_`."""
    unit = _core.make_program(translation_unit)
    if redefining_not_ok and unit.callables_table.get(function_identifier, callable_) != callable_:
        raise LoopyError(
            f"`{function_identifier}` is already defined: `redefining_not_ok=False` replaces it"
        )
    return unit.copy(callables_table={**unit.callables_table, function_identifier: callable_})


def rename_callable(
    t_unit: KernelOrUnit, old_name: str, new_name: str | None = None, existing_ok: bool = False
) -> KernelOrUnit:
    """Renames a kernel or a function, and every call of it. By default the name is made up."""
    return apply_step(
        t_unit, "rename_callable", old_name=old_name, new_name=new_name, existing_ok=existing_ok
    )
