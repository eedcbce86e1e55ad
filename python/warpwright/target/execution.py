"""Executors: callable objects that run one entry point of a unit."""

from __future__ import annotations

from functools import cached_property
from types import SimpleNamespace

from warpwright import _core
from warpwright._lazy import load
from warpwright.diagnostic import LoopyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, TypeAlias

    from typing_extensions import Self

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit
    from warpwright.types import LoopyType

    #: The types of the arguments that have none, as a mapping or as pairs.
    ArgumentTypes: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]] | None


class ExecutorBase(_core.Executor):
    """Runs one entry point. It compiles once for each device and set of argument types.

    `device` is "cpu", "cuda", "opencl", one of the last two with a number ("cuda:1"), or a pyopencl
    context or queue. With None, each call runs where its arrays live.
    """

    t_unit: TranslationUnit
    entrypoint: str
    _infos: dict[frozenset[tuple[str, Any]], KernelInfo]

    def __new__(
        cls, t_unit: TranslationUnit, entrypoint: str | None = None, device: object = None
    ) -> Self:
        self = super().__new__(cls, t_unit, entrypoint, device)
        self.t_unit, self.entrypoint = t_unit, entrypoint or t_unit.default_entrypoint.name
        self._infos = {}
        return self

    def arg_to_dtype(self, kwargs: Mapping[str, object]) -> dict[str, LoopyType]:
        """The types that a call with these arguments gives to those that have none."""
        return self._open_types(dict(kwargs))

    def translation_unit_info(self, arg_to_dtype: ArgumentTypes = None) -> KernelInfo:
        """What runs for these types."""
        types = dict(arg_to_dtype or ())
        key = frozenset(types.items())
        if key not in self._infos:
            self._infos[key] = KernelInfo(self, self._variant(types))
        return self._infos[key]

    kernel_info = translation_unit_info

    def program_info(self, entrypoint: str, arg_to_dtype: ArgumentTypes = None) -> KernelInfo:
        """`translation_unit_info`, by an older name."""
        if entrypoint != self.entrypoint:
            raise LoopyError(f"this executor runs `{self.entrypoint}`, not `{entrypoint}`")
        return self.translation_unit_info(arg_to_dtype)

    def get_typed_and_scheduled_translation_unit(
        self, arg_to_dtype: ArgumentTypes
    ) -> TranslationUnit:
        """The unit with these types, and its entry point linearized."""
        return self.translation_unit_info(arg_to_dtype).t_unit

    def get_typed_and_scheduled_kernel(self, arg_to_dtype: ArgumentTypes) -> LoopKernel:
        """The entry point with these types, linearized."""
        return self.translation_unit_info(arg_to_dtype).kernel

    def get_code(self, entrypoint: str, arg_to_dtype: ArgumentTypes = None) -> str:
        """The code that runs for these types."""
        return self.program_info(entrypoint, arg_to_dtype).code

    def get_highlighted_code(
        self, entrypoint: str, arg_to_dtype: ArgumentTypes = None, code: str | None = None
    ) -> str:
        """`code`, or else the one that runs for these types, with a terminal's colours."""
        return get_highlighted_code(code or self.get_code(entrypoint, arg_to_dtype))


class KernelInfo:
    """What an executor builds for one set of argument types. Code is compiled on first use."""

    def __init__(self, executor: ExecutorBase, variant: _core.Variant) -> None:
        self._executor, self._variant = executor, variant
        #: The unit, with its entry point typed and linearized.
        self.t_unit: TranslationUnit = variant.unit()
        #: That entry point.
        self.kernel: LoopKernel = self.t_unit[executor.entrypoint]
        #: What the host does for one call.
        self.launches = variant.launches()

    @property
    def code(self) -> str:
        """The source text."""
        return self._variant.source()

    @cached_property
    def implemented_data_info(self) -> list[SimpleNamespace]:
        """The `name`, `dtype`, `shape` and `is_written` of each argument."""
        written = self._variant.written()
        return [
            SimpleNamespace(
                name=arg.name,
                dtype=arg.dtype,
                shape=getattr(arg, "shape", None),
                is_written=arg.name in written,
            )
            for arg in self.kernel.args
        ]

    @cached_property
    def c_kernels(self) -> list[SimpleNamespace]:
        """Each routine's `name`, `code` and `handle` (address, `cl_kernel` or `CUfunction`)."""
        return [
            SimpleNamespace(name=name, code=self.code, handle=handle)
            for name, handle in self._variant.functions()
        ]

    @cached_property
    def cl_kernels(self) -> SimpleNamespace:
        """With a pyopencl context: a `pyopencl.Kernel` under the name of each routine."""
        if not hasattr(self._executor, "context"):
            raise AttributeError(
                "only an executor of a pyopencl context has `cl_kernels`: see `c_kernels`"
            )
        kernel = load("pyopencl").Kernel
        # A `cl_kernel` holds its arguments, so the caller gets others than ours.
        handles = self._variant.functions()
        return SimpleNamespace(
            **{name: kernel(kernel.from_int_ptr(ours).program, name) for name, ours in handles}
        )

    def invoker(
        self,
        kernels: object,
        /,
        queue: object = None,
        allocator: object = None,
        wait_for: object = None,
        out_host: bool | None = None,
        **kwargs: object,
    ) -> Any:
        """Calls the executor. `kernels` must be this object's `c_kernels` or `cl_kernels`."""
        if not any(kernels is vars(self).get(name) for name in ("c_kernels", "cl_kernels")):
            raise LoopyError(
                "the invoker runs only its own kernels: use `edit_code` to change them"
            )
        return self._executor(
            queue, allocator=allocator, wait_for=wait_for, out_host=out_host, **kwargs
        )


def get_highlighted_code(text: str, python: bool = False) -> str:
    """C, OpenCL C or CUDA with a terminal's colours. Python's keywords are not coloured."""
    return _core.highlight(text)


def make_executor(
    t_unit: TranslationUnit, device: Any = None, *, entrypoint: str | None = None
) -> ExecutorBase:
    """An executor of the class that suits `device`."""
    if hasattr(device, "int_ptr"):
        from warpwright.target.pyopencl_execution import PyOpenCLExecutor

        return PyOpenCLExecutor(device, t_unit, entrypoint)
    return ExecutorBase(t_unit, entrypoint, device)
