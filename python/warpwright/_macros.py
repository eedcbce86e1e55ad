"""What a callable's `emit_call` returns, as a macro that stands in for the function."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any
from zlib import crc32

from pymbolic.mapper.c_code import CCodeMapper
from pymbolic.mapper.stringifier import PREC_NONE
from pymbolic.primitives import Call, Variable

from warpwright.diagnostic import LoopyError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from warpwright.target import TargetBase
    from warpwright.types import LoopyType


def call_as_macro(function: Any, target: TargetBase, types: Sequence[LoopyType]) -> tuple[str, str]:
    """The name and the definition of a macro for a call with arguments of these types."""
    parameters = {Variable(f"ww_argument_{place}"): dtype for place, dtype in enumerate(types)}
    call = Call(Variable(function.name), tuple(parameters))
    value = function.emit_call(_Arguments(parameters), call, target)
    body = _Printer(reverse=False)(value, PREC_NONE)  # type: ignore[no-untyped-call]
    name = f"ww_{function.name}_{crc32(f'{len(types)}{body}'.encode()):08x}"
    return name, f"#define {name}({', '.join(map(str, parameters))}) ({body})"


class _Arguments:
    """The `expression_to_code_mapper`. The arguments are already converted, so it changes none."""

    def __init__(self, types: dict[Variable, LoopyType]) -> None:
        self._types = types

    def __call__(self, expr: Any, *context: object, **named_context: object) -> SimpleNamespace:
        return SimpleNamespace(expr=expr)

    def rec(self, expr: Any, *context: object, **named_context: object) -> Any:
        return expr

    def infer_type(self, expr: Any) -> LoopyType:
        if expr not in self._types:
            raise LoopyError(f"`emit_call` knows the types of its arguments, but not of `{expr}`")
        return self._types[expr]


class _Printer(CCodeMapper):
    """Prints C, with each of the macro's parameters in parentheses."""

    def map_variable(self, expr: Variable, enclosing_prec: int) -> str:
        return f"({expr.name})" if expr.name.startswith("ww_argument_") else expr.name
