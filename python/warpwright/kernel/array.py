"""How an array's axes lie in memory, as objects."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from warpwright.kernel.data import ArrayBase as ArrayBase
from warpwright.kernel.data import GlobalArg
from warpwright.typing import auto

if TYPE_CHECKING:
    from typing_extensions import Self

    from warpwright.typing import Expression


@dataclass(frozen=True)
class ArrayDimImplementationTag:
    """The layout of one axis. It prints as the text that `dim_tags` takes."""

    def copy(self, **changes: Any) -> Self:
        """The tag with some fields replaced."""
        return replace(self, **changes)

    def _as_option(self) -> str:
        return str(self)


@dataclass(frozen=True)
class FixedStrideArrayDimTag(ArrayDimImplementationTag):
    """Elements lie `stride` apart; `auto` takes it from the caller's array."""

    stride: Expression
    target_axis: int = 0
    layout_nesting_level: int | None = None

    def __str__(self) -> str:
        return f"stride:{'auto' if self.stride is auto else self.stride}"


@dataclass(frozen=True)
class ComputedStrideArrayDimTag(ArrayDimImplementationTag):
    """A dense axis. Level 0 is contiguous, and each level steps over the one below."""

    layout_nesting_level: int
    pad_to: Expression | None = None
    target_axis: int = 0

    def __str__(self) -> str:
        padding = "" if self.pad_to is None else f"(pad={self.pad_to})"
        return f"N{self.layout_nesting_level}{padding}"


class SeparateArrayArrayDimTag(ArrayDimImplementationTag):
    """One array for each index."""

    def __str__(self) -> str:
        return "sep"


class VectorArrayDimTag(ArrayDimImplementationTag):
    """The lanes of a short vector."""

    def __str__(self) -> str:
        return "vec"


def parse_array_dim_tags(
    dim_tags: Any, n_axes: int | None = None
) -> tuple[ArrayDimImplementationTag, ...] | None:
    """The tag objects that a text such as `"c,c,vec"` names."""
    shape = None if n_axes is None else (None,) * n_axes
    return GlobalArg("array", shape=shape, dim_tags=dim_tags).dim_tags


def get_strides(array: ArrayBase) -> tuple[Expression, ...]:
    """The stride of each axis that has one."""
    tags = array.dim_tags or ()
    return tuple(tag.stride for tag in tags if isinstance(tag, FixedStrideArrayDimTag))
