"""Types, options and attachments."""

from __future__ import annotations

from warpwright._core import apply_step
from warpwright.translation_unit import for_each_kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from warpwright.kernel import LoopKernel
    from warpwright.typing import KernelOrUnit, ToLoopyTypeConvertible

__all__ = [
    "add_and_infer_dtypes",
    "add_dtypes",
    "register_preamble_generators",
    "register_symbol_manglers",
    "set_options",
]


def add_dtypes(
    kernel: KernelOrUnit, dtype_dict: Mapping[str, ToLoopyTypeConvertible]
) -> KernelOrUnit:
    """Gives types to arguments and temporaries. A key may name several, as `"a, b"`."""
    return apply_step(kernel, "add_dtypes", dtype_dict=dtype_dict)


def add_and_infer_dtypes(
    prog: KernelOrUnit,
    dtype_dict: Mapping[str, ToLoopyTypeConvertible],
    expect_completion: bool = False,
    kernel_name: str | None = None,
) -> KernelOrUnit:
    """Gives types to some variables, and infers those of the others."""
    return apply_step(
        prog,
        "add_and_infer_dtypes",
        dtype_dict=dtype_dict,
        expect_completion=expect_completion,
        kernel_name=kernel_name,
    )


def set_options(kernel: KernelOrUnit, options: Any = None, /, **keywords: Any) -> KernelOrUnit:
    """Changes the options named as keywords, or in a text such as `"write_code, no_numpy=0"`.

    An `Options` object replaces them all.
    """
    if options is not None and not isinstance(options, str):
        kernel, options = _copy_each(kernel, options=options), None
    return apply_step(kernel, "set_options", **{"options": options, **keywords})


def register_preamble_generators(
    kernel: KernelOrUnit, preamble_generators: Iterable[Callable[..., Any]]
) -> KernelOrUnit:
    """Adds functions that take a `PreambleInfo` and yield pairs of a key and a text."""
    return _prepend(kernel, "preamble_generators", tuple(preamble_generators))


def register_symbol_manglers(
    kernel: KernelOrUnit, manglers: Iterable[Callable[..., Any]]
) -> KernelOrUnit:
    """Adds functions that take a kernel and a name, and return its type and spelling, or None."""
    return _prepend(kernel, "symbol_manglers", tuple(manglers))


def _copy_each(kernel: KernelOrUnit, **changes: Any) -> KernelOrUnit:
    changed: KernelOrUnit = for_each_kernel(lambda each: each.copy(**changes))(kernel)
    return changed


def _prepend(kernel: KernelOrUnit, field: str, added: tuple[Any, ...]) -> KernelOrUnit:
    def change(each: LoopKernel) -> LoopKernel:
        present: tuple[Any, ...] = getattr(each, field)
        missing: list[Any] = [new for new in added if new not in present]
        return each.copy(**{field: (*missing, *present)})

    changed: KernelOrUnit = for_each_kernel(change)(kernel)
    return changed
