"""The operations of reductions, as objects."""

from __future__ import annotations

from warpwright._model import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ClassVar

    Parser = Callable[[str], "ReductionOperation | None"]


class ReductionOperation(Value):
    """An associative and commutative operation on tuples of `arg_count` members.

    An operation of the user's defines two methods. Each returns a pair: an expression (or a tuple
    of them), and `callables_table`.

    - `neutral_element(self, *dtypes, callables_table, target)`
    - `__call__(self, dtype, operand1, operand2, callables_table, target)`
    """

    #: The name of an operation that the compiler has itself.
    builtin_name: ClassVar[str | None] = None
    arg_count: ClassVar[int] = 1

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name or "__call__" in vars(cls) or "neutral_element" in vars(cls):
            cls.builtin_name = name
        if name:
            _BUILT_IN[name] = cls

    def _key(self) -> tuple[Any, ...]:
        return tuple(sorted(vars(self).items()))

    def __str__(self) -> str:
        return self.builtin_name or type(self).__name__


_BUILT_IN: dict[str, type[ReductionOperation]] = {}
_PARSERS: list[Parser] = []


class ScalarReductionOperation(ReductionOperation):
    """An operation on single values."""


class _PairReductionOperation(ReductionOperation):
    arg_count = 2


class SumReductionOperation(ScalarReductionOperation, name="sum"):
    """The sum."""


class ProductReductionOperation(ScalarReductionOperation, name="product"):
    """The product."""


class MinReductionOperation(ScalarReductionOperation, name="min"):
    """The least term."""


class MaxReductionOperation(ScalarReductionOperation, name="max"):
    """The greatest term."""


class AnyReductionOperation(ScalarReductionOperation, name="any"):
    """Whether any term holds."""


class AllReductionOperation(ScalarReductionOperation, name="all"):
    """Whether all terms hold."""


class ArgMinReductionOperation(_PairReductionOperation, name="argmin"):
    """The least value, with its index."""


class ArgMaxReductionOperation(_PairReductionOperation, name="argmax"):
    """The greatest value, with its index."""


class SegmentedSumReductionOperation(_PairReductionOperation, name="segmented(sum)"):
    """A sum that starts anew at each term whose flag is set."""


class SegmentedProductReductionOperation(_PairReductionOperation, name="segmented(product)"):
    """A product that starts anew at each term whose flag is set."""


def register_reduction_parser(parser: Parser) -> None:
    """Adds a function that gives the operation for a name in `reduce(name, …)`, or None."""
    _PARSERS.append(parser)


def parse_reduction_op(name: str) -> ReductionOperation | None:
    """The operation called `name`, built in or the user's."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]()
    return next(filter(None, (parser(name) for parser in _PARSERS)), None)
