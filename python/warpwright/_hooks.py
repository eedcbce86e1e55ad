"""Adapts the compiler's questions to the methods of users' callables and preamble generators."""

from __future__ import annotations

from itertools import count, takewhile
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from warpwright.codegen.preambles import PreambleInfo, SeenFunction
from warpwright.diagnostic import LoopyError
from warpwright.kernel.array import FixedStrideArrayDimTag
from warpwright.kernel.function_interface import (
    ArgDescriptor,
    ArrayArgDescriptor,
    ValueArgDescriptor,
)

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
    typed, _ = function.with_types(dict(enumerate(arguments)), {})
    types = typed.arg_id_to_dtype
    if types is None or None in types.values():
        return None
    takes = [types.get(place, given) for place, given in enumerate(arguments)]
    name_in_target, preambles = typed.name_in_target or typed.name, []
    if not hasattr(function, "emit_call_insn"):
        typed, _ = typed.with_descrs(dict.fromkeys(types, ValueArgDescriptor()), {})
        name_in_target = typed.name_in_target or typed.name
        preambles = list(typed.generate_preambles(target) or ())
        if hasattr(function, "emit_call"):
            from warpwright._macros import call_as_macro

            name_in_target, definition = call_as_macro(typed, target, takes)
            preambles.append((f"~{name_in_target}", definition))
    return (
        typed.name,
        name_in_target,
        takes,
        [types[place] for place in takewhile(types.__contains__, count(-1, -1))],
        preambles,
    )


def spell_call(
    function: Any, target: TargetBase, insn: Any, operands: Sequence[tuple[LoopyType, Any]]
) -> tuple[Any, bool, list[tuple[str, str]]]:
    """The call in the target's language, whether its value is stored, and its preambles."""
    places = [*range(len(insn.expression.parameters)), *range(-1, -1 - len(insn.assignees), -1)]
    types, descriptors = {}, {}
    for place, (dtype, array) in zip(places, operands, strict=True):
        types[place], descriptors[place] = dtype, _descriptor(array)
    typed, _ = function.with_types(types, {})
    typed, _ = typed.with_descrs(descriptors, {})
    if hasattr(typed, "emit_call_insn"):
        call, returns_first = typed.emit_call_insn(insn, target, _unprinted)
    else:
        call, returns_first = _plain_call(typed, insn)
    return call, returns_first, list(typed.generate_preambles(target) or ())


def _plain_call(function: Any, insn: Any) -> tuple[Any, bool]:
    """The arguments come first, then pointers to all results but a first one that is a scalar."""
    from pymbolic import var

    from warpwright.symbolic import SubArrayRef

    if hasattr(function, "emit_call"):
        raise LoopyError(
            f"`emit_call` of `{function.name}` takes no sub-arrays: use `emit_call_insn`"
        )
    results = insn.assignees
    returns_first = bool(results) and not isinstance(results[0], SubArrayRef)
    pointers = [var("&")(result) for result in results[returns_first:]]
    name = function.name_in_target or function.name
    return var(name)(*insn.expression.parameters, *pointers), returns_first


def _descriptor(array: Any) -> ArgDescriptor:
    if array is None:
        return ValueArgDescriptor()
    space, shape, strides = array
    return ArrayArgDescriptor(shape, space, tuple(map(FixedStrideArrayDimTag, strides)))


def _unprinted(expr: Any, *_context: object, **_named_context: object) -> SimpleNamespace:
    """The `expression_to_code_mapper`. It changes nothing: the whole call is printed later."""
    return SimpleNamespace(expr=expr)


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
