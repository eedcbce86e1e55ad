"""What a preamble generator is told."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warpwright.kernel import LoopKernel
    from warpwright.types import LoopyType


@dataclass(frozen=True)
class SeenFunction:
    """A function that the generated code calls."""

    name: str
    c_name: str
    arg_dtypes: tuple[LoopyType, ...]
    result_dtypes: tuple[LoopyType, ...]


@dataclass(frozen=True)
class PreambleInfo:
    """The kernel, and the types and functions that its code uses."""

    kernel: LoopKernel
    seen_dtypes: set[LoopyType]
    seen_functions: set[SeenFunction]
    seen_atomic_dtypes: set[LoopyType]
