"""What a statement can call: kernels, and functions that the user implements."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from warpwright._model import Value
from warpwright.diagnostic import LoopyError

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from typing_extensions import Self

    from warpwright.kernel import LoopKernel
    from warpwright.target import TargetBase
    from warpwright.types import LoopyType


@dataclass(frozen=True)
class ArgDescriptor:
    """What sort of argument a call has."""

    def copy(self, **changes: Any) -> Self:
        """The descriptor with some fields replaced."""
        return replace(self, **changes)


@dataclass(frozen=True)
class ValueArgDescriptor(ArgDescriptor):
    """A scalar."""


@dataclass(frozen=True)
class ArrayArgDescriptor(ArgDescriptor):
    """A sub-array."""

    shape: Any
    address_space: Any
    dim_tags: Any


class InKernelCallable(Value):
    """Something that a statement can call.

    Arguments are numbered 0, 1, … and results -1, -2, … in `arg_id_to_dtype` and `arg_id_to_descr`.
    """

    def __init__(
        self,
        arg_id_to_dtype: Mapping[Any, LoopyType | None] | None = None,
        arg_id_to_descr: Mapping[Any, ArgDescriptor] | None = None,
    ) -> None:
        self.arg_id_to_dtype, self.arg_id_to_descr = arg_id_to_dtype, arg_id_to_descr

    def _key(self) -> tuple[object, ...]:
        def plain(value: Any) -> object:
            return tuple(sorted(value.items(), key=str)) if hasattr(value, "items") else value

        return tuple((name, plain(value)) for name, value in sorted(vars(self).items()))

    def with_types(self, arg_id_to_dtype: Mapping[Any, Any], clbl_inf_ctx: Any) -> tuple[Self, Any]:
        """A copy for these argument types, with its result types filled in, and `clbl_inf_ctx`."""
        if not self.arg_id_to_dtype:
            raise LoopyError(
                f"{type(self).__name__} needs `arg_id_to_dtype`, or a `with_types` method"
            )
        return self, clbl_inf_ctx

    def with_descrs(
        self, arg_id_to_descr: Mapping[Any, Any], clbl_inf_ctx: Any
    ) -> tuple[Self, Any]:
        """A copy for these sorts of argument, and `clbl_inf_ctx`."""
        return self.copy(arg_id_to_descr=arg_id_to_descr), clbl_inf_ctx

    def generate_preambles(self, target: TargetBase) -> Iterable[tuple[str, str]]:
        """Pairs of a key and a text that declares or defines the function."""
        return ()

    def is_type_specialized(self) -> bool:
        """Whether its arguments and results all have types."""
        return self.arg_id_to_dtype is not None and None not in self.arg_id_to_dtype.values()

    def is_ready_for_codegen(self) -> bool:
        """Whether they have descriptors too."""
        return self.is_type_specialized() and self.arg_id_to_descr is not None


class ScalarCallable(InKernelCallable):
    """A function in the target's language. Subclass it, and add it with `register_callable`."""

    _fields = ("name", "name_in_target")

    def __init__(
        self,
        name: str,
        arg_id_to_dtype: Mapping[Any, LoopyType | None] | None = None,
        arg_id_to_descr: Mapping[Any, ArgDescriptor] | None = None,
        name_in_target: str | None = None,
    ) -> None:
        super().__init__(arg_id_to_dtype, arg_id_to_descr)
        self.name, self.name_in_target = name, name_in_target

    def with_name(self, name: str) -> Self:
        """The same function under another name."""
        return self.copy(name=name)


class CallableKernel(InKernelCallable):
    """A kernel in a unit's `callables_table`."""

    _fields = ("name",)

    def __init__(
        self, subkernel: LoopKernel, arg_id_to_dtype: Any = None, arg_id_to_descr: Any = None
    ) -> None:
        super().__init__(arg_id_to_dtype, arg_id_to_descr)
        self.subkernel = subkernel

    @property
    def name(self) -> str:
        """The kernel's name."""
        return self.subkernel.name

    def with_name(self, name: str) -> Self:
        """The same kernel under another name."""
        return self.copy(subkernel=self.subkernel.copy(name=name))


def get_kw_pos_association(kernel: LoopKernel) -> tuple[dict[str, int], dict[int, str]]:
    """Each argument's number in a call of `kernel`, and the reverse. One that is both an input and
    an output has two numbers, and the first map gives the input's.
    """
    outputs = [arg.name for arg in kernel.args if arg.is_output]
    names = {-1 - place: name for place, name in enumerate(outputs)}
    names.update(enumerate(arg.name for arg in kernel.args if arg.is_input))
    return {name: place for place, name in names.items()}, names
