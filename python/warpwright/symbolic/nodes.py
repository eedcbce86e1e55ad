"""The expression nodes that pymbolic lacks."""

from __future__ import annotations

from typing import Any

import pymbolic.primitives as p
from pytools.tag import Taggable

from warpwright import _core
from warpwright.diagnostic import LoopyError, LoopyTypeError
from warpwright.library.reduction import parse_reduction_op
from warpwright.tags import LegacyStringInstructionTag
from warpwright.target import TargetBase
from warpwright.types import to_loopy_type

__all__ = [
    "LinearSubscript",
    "LoopyExpressionBase",
    "Reduction",
    "ResolvedFunction",
    "SubArrayRef",
    "TaggedVariable",
    "TypeCast",
    "parse",
    "parse_tagged_name",
]


def parse(expr_str: str) -> Any:
    """The pymbolic expression that a text in the kernel language spells."""
    return _core.parse_expression(expr_str)


class LoopyExpressionBase(p.ExpressionNode):
    """A node that needs the mappers of `warpwright.symbolic`."""

    def make_stringifier(self, originating_stringifier: Any = None) -> Any:
        """The mapper with which pymbolic prints the node."""
        from warpwright.symbolic.mappers import StringifyMapper

        return StringifyMapper()

    def _normalize(self, **fields: object) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)


@p.expr_dataclass()
class TaggedVariable(LoopyExpressionBase, p.Variable, Taggable):
    """`name$tag`: a use of a name that a match or a transformation can pick out."""

    tags: frozenset[Any]

    def __post_init__(self) -> None:
        tags: Any = self.tags
        self._normalize(
            tags=frozenset([LegacyStringInstructionTag(tags)] if isinstance(tags, str) else tags)
        )

    def copy(self, *, name: str | None = None, tags: Any = None) -> TaggedVariable:
        """The variable with another name or other tags."""
        return TaggedVariable(name or self.name, self.tags if tags is None else tags)

    def _with_new_tags(self, tags: frozenset[Any]) -> Any:
        return self.copy(tags=tags)


@p.expr_dataclass()
class Reduction(LoopyExpressionBase):
    """`operation` over the loops `inames` of `expr`, which is a tuple for an operation on
    tuples.
    """

    operation: Any
    inames: Any
    expr: Any
    allow_simultaneous: bool = False

    def __post_init__(self) -> None:
        operation, inames = self.operation, self.inames
        if isinstance(operation, str) and (operation := parse_reduction_op(operation)) is None:
            raise LoopyError(f"there is no reduction named `{self.operation}`")
        if isinstance(inames, str):
            inames = [name.strip() for name in inames.split(",")]
        elif isinstance(inames, p.Variable):
            inames = [inames]
        self._normalize(
            operation=operation, inames=tuple(getattr(name, "name", name) for name in inames)
        )
        if isinstance(self.expr, tuple) and len(self.expr) == 1:
            self._normalize(expr=self.expr[0])

    @property
    def inames_set(self) -> frozenset[str]:
        """The reduced loops, as a set."""
        return frozenset(self.inames)

    @property
    def is_tuple_typed(self) -> bool:
        """Whether it has several results, as `argmax` does."""
        return bool(self.operation.arg_count > 1)


@p.expr_dataclass()
class LinearSubscript(LoopyExpressionBase):
    """`aggregate[[index]]`: an element by its position in memory."""

    aggregate: Any
    index: Any


@p.expr_dataclass()
class TypeCast(LoopyExpressionBase):
    """`child`, converted to `type`."""

    type: Any
    child: Any

    def __post_init__(self) -> None:
        self._normalize(type=to_loopy_type(self.type))
        if self.type.is_composite() and not TargetBase().is_vector_dtype(self.type):
            raise LoopyTypeError(f"nothing converts to the struct type {self.type}")


@p.expr_dataclass()
class SubArrayRef(LoopyExpressionBase):
    """`[swept_inames]: subscript`: part of an array, passed to a kernel."""

    swept_inames: Any
    subscript: Any

    def __post_init__(self) -> None:
        swept: Any = (
            [self.swept_inames]
            if isinstance(self.swept_inames, str | p.Variable)
            else self.swept_inames
        )
        self._normalize(
            swept_inames=tuple(p.Variable(getattr(name, "name", name)) for name in swept)
        )


@p.expr_dataclass()
class ResolvedFunction(LoopyExpressionBase):
    """A function in a `callables_table`. In a kernel it is the same as its plain name."""

    function: Any

    def __post_init__(self) -> None:
        if isinstance(self.function, str):
            self._normalize(function=p.Variable(self.function))

    @property
    def name(self) -> str:
        """The function's name."""
        return str(self.function.name)


def parse_tagged_name(expr: Any) -> tuple[str, frozenset[Any] | None]:
    """The name of a variable or a function, and its tags if it has any."""
    if isinstance(expr, ResolvedFunction):
        return parse_tagged_name(expr.function)
    return expr.name, getattr(expr, "tags", None)
