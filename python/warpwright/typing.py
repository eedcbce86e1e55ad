"""The marker `auto`, and the aliases that annotations use."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from warpwright._aliases import *

    T = TypeVar("T")
else:
    from warpwright._lazy import lazy_names

    __getattr__ = lazy_names(
        __name__,
        {
            "_aliases": "Expression InameStr InameStrSet KernelOrUnit Match Names ShapeType"
            " ToLoopyTypeConvertible"
        },
    )


class auto:
    """Stands for a shape, type, offset or address space that is to be inferred."""


def not_none(value: T | None) -> T:
    """`value`, which must not be None."""
    if value is None:
        raise ValueError("expected a value, but got None")
    return value


def is_integer(value: Any) -> bool:
    """Whether `value` is an integer of Python's or of numpy's."""
    from numbers import Integral

    return isinstance(value, Integral)
