"""Kernels and the functions that they call."""

from __future__ import annotations

from functools import cached_property, wraps

from warpwright import _core
from warpwright._core import make_program as make_program
from warpwright._model import Record
from warpwright.kernel import KernelState, LoopKernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from typing_extensions import Self

    from warpwright.kernel.function_interface import InKernelCallable
    from warpwright.target import TargetBase
    from warpwright.typing import Names


class TranslationUnit(Record):
    """Kernels and functions by name. Users call its entry points; those call the rest."""

    callables_table: dict[str, InKernelCallable]
    entrypoints: frozenset[str]
    target: TargetBase
    #: The entry point, if there is exactly one.
    default_entrypoint: LoopKernel
    _kernels: dict[str, LoopKernel]

    def __new__(
        cls,
        callables_table: Mapping[str, InKernelCallable],
        target: TargetBase | None = None,
        entrypoints: Names = (),
    ) -> Self:
        unit = _core.new_record(
            cls, "unit", callables_table=callables_table, entrypoints=entrypoints
        )
        return unit if target is None else unit.copy(target=target)

    def __getitem__(self, name: str) -> Any:
        """The kernel or the function called `name`."""
        return self._kernels.get(name) or self.callables_table[name]

    def __contains__(self, name: str) -> bool:
        return name in self.callables_table

    def __call__(self, *args: Any, entrypoint: str | None = None, **kwargs: Any) -> Any:
        """Runs the entry point where its arrays live, or on the queue that is given first."""
        executor = self._executors.get(entrypoint)
        if executor is None:
            executor = self._executors[entrypoint] = _core.Executor(self, entrypoint)
        return executor(*args, **kwargs)

    def executor(self, *args: Any, entrypoint: str | None = None, **kwargs: Any) -> Any:
        """What runs an entry point on one device: `"cpu"`, `"cuda"`, or a pyopencl context."""
        from warpwright.target.execution import make_executor

        return make_executor(self, *args, entrypoint=entrypoint, **kwargs)

    @cached_property
    def _executors(self) -> dict[Any, Any]:
        """The executors of direct calls. They take no part in equality or pickling."""
        return {}

    @property
    def state(self) -> KernelState:
        """The state of its least prepared kernel."""
        return min((kernel.state for kernel in self._kernels.values()), default=KernelState.INITIAL)

    def with_entrypoints(self, entrypoints: Names) -> Self:
        """A copy with these entry points."""
        return self.copy(entrypoints=entrypoints)

    def with_kernel(self, kernel: LoopKernel) -> TranslationUnit:
        """A copy in which `kernel` is added, or replaces the one of its name."""
        return _core.with_kernel(self, kernel)

    __repr__ = LoopKernel.__repr__
    _repr_html_ = LoopKernel._repr_html_


def for_each_kernel(transform: Callable[..., LoopKernel]) -> Callable[..., Any]:
    """Lets a function from kernel to kernel take a unit too, and transform each of its kernels."""

    @wraps(transform)
    def on_each(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(kernel, LoopKernel):
            return transform(kernel, *args, **kwargs)
        return _core.map_kernels(kernel, lambda each: transform(each, *args, **kwargs))

    return on_each


def check_each_kernel(check: Callable[..., None]) -> Callable[..., None]:
    """Lets a function that checks a kernel take a unit too."""

    @wraps(check)
    def on_each(kernel: Any, *args: Any, **kwargs: Any) -> None:
        for each in [kernel] if isinstance(kernel, LoopKernel) else kernel._kernels.values():
            check(each, *args, **kwargs)

    return on_each


def resolve_callables(t_unit: TranslationUnit) -> TranslationUnit:
    """`t_unit` itself: a call is looked up by its name wherever its meaning is needed."""
    return t_unit
