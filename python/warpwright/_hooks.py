"""Adapts the compiler's questions to the methods of users' callables and preamble generators."""

from __future__ import annotations

from itertools import count, takewhile
from typing import TYPE_CHECKING, Any

from warpwright.codegen.preambles import PreambleInfo, SeenFunction
from warpwright.diagnostic import LoopyError
from warpwright.kernel.function_interface import ValueArgDescriptor

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from warpwright.kernel import LoopKernel
    from warpwright.target import TargetBase
    from warpwright.types import LoopyType

    Signature = tuple[str, str, Sequence[LoopyType], Sequence[LoopyType]]


def specialize(
    function: Any, target: TargetBase, arguments: Sequence[LoopyType]
) -> tuple[Any, ...] | None:
    """The function's name, name in the target, argument and result types and preambles."""
    for method in ("emit_call", "emit_call_insn"):
        if hasattr(function, method):
            raise LoopyError(
                f"`{type(function).__name__}.{method}` is not implemented: define a wrapper "
                "function in `generate_preambles`, and name it in `name_in_target`"
            )
    typed, _ = function.with_types(dict(enumerate(arguments)), {})
    types = typed.arg_id_to_dtype
    if types is None or None in types.values():
        return None
    typed, _ = typed.with_descrs(dict.fromkeys(types, ValueArgDescriptor()), {})
    return (
        typed.name,
        typed.name_in_target or typed.name,
        [types.get(place, given) for place, given in enumerate(arguments)],
        [types[place] for place in takewhile(types.__contains__, count(-1, -1))],
        list(typed.generate_preambles(target) or ()),
    )


def neutral_element(operation: Any, types: tuple[LoopyType | None, ...]) -> tuple[Any, ...]:
    """The members of a user's reduction over no terms."""
    return _members(operation.neutral_element(*types, callables_table={}, target=None))


def combine(
    operation: Any,
    types: tuple[LoopyType | None, ...],
    left: tuple[Any, ...],
    right: tuple[Any, ...],
) -> tuple[Any, ...]:
    """The members of a user's reduction of two terms. An operation on scalars is given no
    tuples.
    """
    operands = [each[0] if len(types) == 1 else each for each in (types, left, right)]
    return _members(operation(*operands, {}, None))


def _members(answer: tuple[Any, object]) -> tuple[Any, ...]:
    value, _callables_table = answer
    return value if isinstance(value, tuple) else (value,)


def generate_preambles(
    generator: Callable[[PreambleInfo], Iterable[tuple[str, str]] | None],
    kernel: LoopKernel,
    types: Sequence[LoopyType],
    functions: Sequence[Signature],
) -> list[tuple[str, str]]:
    """What `generator` yields for a kernel that uses these types and functions."""
    seen = {
        SeenFunction(name, c_name, tuple(takes), tuple(gives))
        for name, c_name, takes, gives in functions
    }
    variables = (*kernel.args, *kernel.temporary_variables.values())
    atomic = {v.dtype for v in variables if v.dtype and getattr(v, "for_atomic", False)}
    return list(generator(PreambleInfo(kernel, set(types), seen, atomic)) or ())
