"""The executor for a pyopencl context."""

from __future__ import annotations

from warpwright.target.execution import ExecutorBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Self

    from warpwright.translation_unit import TranslationUnit


class PyOpenCLExecutor(ExecutorBase):
    """Runs on the queue that a call names. If `context` is a queue, that is the default."""

    context: Any

    def __new__(cls, context: Any, t_unit: TranslationUnit, entrypoint: str | None = None) -> Self:
        self = super().__new__(cls, t_unit, entrypoint, context)
        self.context = getattr(context, "context", context)
        return self
