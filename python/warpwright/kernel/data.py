"""Arguments, temporaries, loops and substitution rules."""

from __future__ import annotations

from enum import IntEnum

from warpwright._core import new_record
from warpwright._model import Record, Taggable, Value
from warpwright.typing import auto as auto

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from typing_extensions import Self

    from warpwright.kernel.array import ArrayDimImplementationTag
    from warpwright.tags import *
    from warpwright.types import LoopyType
    from warpwright.typing import Expression, Names, ToLoopyTypeConvertible
else:
    from warpwright._lazy import lazy_names

    __getattr__ = lazy_names(
        __name__,
        {
            "tags": """InameImplementationTag ConcurrentTag HardwareConcurrentTag UniqueInameTag
                AxisTag GroupInameTag LocalInameTagBase LocalInameTag AutoLocalInameTagBase
                AutoFitLocalInameTag IlpBaseTag UnrolledIlpTag LoopedIlpTag VectorizeTag UnrollTag
                UnrollHintTag ForceSequentialTag InOrderSequentialSequentialTag parse_tag
                filter_iname_tags_by_type"""
        },
    )


class AddressSpace(IntEnum):
    """Who shares a variable: one lane, one group, or all."""

    PRIVATE = 0
    LOCAL = 1
    GLOBAL = 2

    def _as_option(self) -> str:
        return self._name_.lower()


class Variable(Record, Taggable):
    """An argument or a temporary. In `make_kernel`, a name with commas declares several."""

    name: str
    dtype: LoopyType | None
    _supporting: frozenset[str]

    def supporting_names(self) -> frozenset[str]:
        """The names that its shape, strides and offset use."""
        return self._supporting


class KernelArgument(Variable):
    """What the caller passes or receives."""

    is_input: bool | None
    is_output: bool | None


class ValueArg(KernelArgument):
    """A scalar, passed by value. `approximately` is a typical value, for ranking strides."""

    approximately: int

    def __new__(
        cls,
        name: str,
        dtype: ToLoopyTypeConvertible = None,
        approximately: int = 1000,
        **fields: Any,
    ) -> Self:
        return new_record(
            cls, "value", name=name, dtype=dtype, approximately=approximately, **fields
        )


class ArrayBase(Variable):
    """An array. Its constructor also takes `strides`, and each of the fields below."""

    shape: Any
    dim_tags: tuple[ArrayDimImplementationTag, ...] | None
    dim_names: tuple[str, ...] | None
    offset: Expression
    order: str
    address_space: AddressSpace | type[auto]
    alignment: int | None
    for_atomic: bool

    def num_user_axes(self, require_answer: bool = True) -> int | None:
        """The number of indices that an access has."""
        if self.dim_tags is None and require_answer:
            from warpwright.diagnostic import LoopyError

            raise LoopyError(f"the number of axes of `{self.name}` is not known")
        return None if self.dim_tags is None else len(self.dim_tags)

    def map_exprs(self, mapper: Any) -> Self:
        """A copy with `mapper` applied to the shape, the strides and the offset."""

        def mapped(expression: Expression) -> Expression:
            return expression if expression is None or expression is auto else mapper(expression)

        shape = tuple(map(mapped, self.shape)) if isinstance(self.shape, tuple) else self.shape
        tags: Any = self.dim_tags
        if tags is not None:
            tags = [
                tag.copy(stride=mapped(tag.stride)) if hasattr(tag, "stride") else tag
                for tag in tags
            ]
        return self.copy(shape=shape, dim_tags=tags, offset=mapped(self.offset))


class _ArrayArgument(ArrayBase, KernelArgument):
    _kind = "array"

    def __new__(
        cls,
        name: str,
        dtype: ToLoopyTypeConvertible = None,
        shape: Any = None,
        dim_tags: Any = None,
        offset: Expression = 0,
        **fields: Any,
    ) -> Self:
        return new_record(
            cls,
            cls._kind,
            name=name,
            dtype=dtype,
            shape=shape,
            dim_tags=dim_tags,
            offset=offset,
            **fields,
        )


class ArrayArg(_ArrayArgument):
    """An array that the kernel reaches through a pointer; global, unless `address_space`
    is given.
    """


class ConstantArg(_ArrayArgument):
    """A read-only array in constant memory."""

    _kind = "constant"


class ImageArg(_ArrayArgument):
    """An array that the kernel reaches as an image."""

    _kind = "image"

    @property
    def dimensions(self) -> int | None:
        """The number of axes, if it is known."""
        return self.num_user_axes()


def GlobalArg(name: str, *args: Any, **fields: Any) -> ArrayArg:
    """An `ArrayArg` in global memory."""
    if "address_space" in fields:
        raise TypeError("a GlobalArg takes no `address_space`: use ArrayArg")
    return ArrayArg(name, *args, **fields)


class TemporaryVariable(ArrayBase):
    """A scalar or an array of the kernel's own."""

    base_indices: tuple[Expression, ...] | None
    storage_shape: tuple[Expression, ...] | None
    base_storage: str | None
    initializer: Any
    read_only: bool
    nbytes: Expression

    def __new__(
        cls,
        name: str,
        dtype: ToLoopyTypeConvertible = None,
        shape: Any = auto,
        address_space: AddressSpace | type[auto] | None = None,
        dim_tags: Any = None,
        offset: Expression = 0,
        **fields: Any,
    ) -> Self:
        return new_record(
            cls,
            "temporary",
            name=name,
            dtype=dtype,
            shape=shape,
            address_space=address_space,
            dim_tags=dim_tags,
            offset=offset,
            **fields,
        )


class SubstitutionRule(Record, Taggable):
    """A macro: `name(arguments) := expression`."""

    name: str
    arguments: tuple[str, ...]
    expression: Expression

    def __new__(cls, name: str, arguments: Names, expression: Expression, tags: Any = None) -> Self:
        return new_record(
            cls, "rule", name=name, arguments=arguments, expression=expression, tags=tags
        )


class Iname(Value, Taggable):
    """A loop's name and its tags."""

    _fields = ("name", "tags")

    def __init__(self, name: str, tags: Iterable[Any] = ()) -> None:
        self.name, self.tags = name, frozenset(tags)


class CallMangleInfo(Value):
    """A function's name in the target's language, and the types that it gives and takes."""

    _fields = ("target_name", "result_dtypes", "arg_dtypes")

    def __init__(
        self,
        target_name: str,
        result_dtypes: tuple[LoopyType, ...],
        arg_dtypes: tuple[LoopyType, ...],
    ) -> None:
        self.target_name, self.result_dtypes, self.arg_dtypes = (
            target_name,
            result_dtypes,
            arg_dtypes,
        )
