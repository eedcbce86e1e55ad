"""C, and what the C-like targets share."""

from __future__ import annotations

from warpwright._lazy import lazy_names
from warpwright.codegen import generate_header as generate_header
from warpwright.target import TargetBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar

    from warpwright.target.c.compiler import CCompiler
else:
    __getattr__ = lazy_names(__name__, {})


class CFamilyTarget(TargetBase):
    """A language like C."""

    language = "c"


class CTarget(CFamilyTarget):
    """C99. Group and lane loops become threads and SIMD.

    With `fortran_abi`, a kernel's name ends with an underscore, and it takes values by reference.
    """

    _fields: ClassVar[tuple[str, ...]] = ("fortran_abi",)

    def __init__(self, fortran_abi: bool = False) -> None:
        self.fortran_abi = fortran_abi

    @property
    def linkage(self) -> str:
        """How other code calls the kernel: as Fortran or as C."""
        return "fortran" if self.fortran_abi else "c"


class CWithGNULibcTarget(CTarget):
    """C99 with the math functions of the GNU C library."""


class ExecutableCTarget(CTarget):
    """C99, built by `compiler` (by default, `cc`) and run on the CPU."""

    _fields = ("compiler", "fortran_abi")

    def __init__(self, compiler: CCompiler | None = None, fortran_abi: bool = False) -> None:
        super().__init__(fortran_abi)
        self.compiler = compiler


class ExecutableCWithGNULibcTarget(ExecutableCTarget):
    """`ExecutableCTarget` with the math functions of the GNU C library."""
