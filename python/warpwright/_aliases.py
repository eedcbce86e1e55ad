"""Type aliases, offered by `warpwright.typing`."""

from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

from warpwright.kernel import LoopKernel
from warpwright.translation_unit import TranslationUnit

__all__ = [
    "Expression",
    "InameStr",
    "InameStrSet",
    "KernelOrUnit",
    "Match",
    "Names",
    "ShapeType",
    "ToLoopyTypeConvertible",
]

#: A transformation returns the sort that it is given.
KernelOrUnit = TypeVar("KernelOrUnit", LoopKernel, TranslationUnit)
#: `"i, j"` or `["i", "j"]`.
Names: TypeAlias = str | Iterable[str]
#: A query as text or as an object of `warpwright.match`; None selects everything.
Match: TypeAlias = Any
#: A text, a number or a pymbolic expression.
Expression: TypeAlias = Any
#: A `LoopyType`, or anything that `numpy.dtype` takes.
ToLoopyTypeConvertible: TypeAlias = Any
ShapeType: TypeAlias = tuple[Expression, ...]
InameStr: TypeAlias = str
InameStrSet: TypeAlias = frozenset[str]
