"""The executor for the CPU, and the choice of its compiler."""

from __future__ import annotations

from warpwright.target.c import ExecutableCTarget
from warpwright.target.c.compiler import CCompiler as CCompiler
from warpwright.target.execution import ExecutorBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Self

    from warpwright.translation_unit import TranslationUnit


class CExecutor(ExecutorBase):
    """Runs on the CPU, built by `compiler` or else by that of the unit's target."""

    def __new__(
        cls,
        program: TranslationUnit,
        entrypoint: str | None = None,
        compiler: CCompiler | None = None,
    ) -> Self:
        if compiler is not None:
            program = program.copy(target=ExecutableCTarget(compiler))
        return super().__new__(cls, program, entrypoint, "cpu")
