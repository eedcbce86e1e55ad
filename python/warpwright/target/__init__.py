"""The languages that a kernel can ask for."""

from __future__ import annotations

from warpwright import types
from warpwright._lazy import lazy_names
from warpwright._model import Value
from warpwright.diagnostic import LoopyError
from warpwright.kernel import creation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import ToLoopyTypeConvertible
else:
    __getattr__ = lazy_names(__name__, {})

#: Methods through which a subclass would change the generated code, which only Rust prints here.
_PRINTER_HOOKS = ("get_device_ast_builder", "get_host_ast_builder", "preprocess")


class TargetBase(Value):
    """A language to generate, with its settings."""

    language: ClassVar[str]

    def __init_subclass__(cls) -> None:
        for hook in _PRINTER_HOOKS:
            if hook in vars(cls):
                raise LoopyError(
                    f"`{cls.__name__}.{hook}` is not implemented: a target cannot change the "
                    "printer. Use `register_callable`, preambles, symbol manglers or `CInstruction`"
                )

    def get_kernel_executor(
        self, t_unit: TranslationUnit, *args: Any, entrypoint: str | None = None, **kwargs: Any
    ) -> Any:
        """An executor of `t_unit` for this target."""
        return t_unit.copy(target=self).executor(*args, entrypoint=entrypoint, **kwargs)

    def get_or_register_dtype(
        self, names: str | list[str], dtype: ToLoopyTypeConvertible = None
    ) -> Any:
        """Names a struct type for generated code, or, given no `dtype`, looks a name up."""
        name = names if isinstance(names, str) else names[0]
        if dtype is not None:
            types.register_struct(name, dtype)
        found = types.registered_struct(name)
        if found is None:
            raise LoopyError(f"no type is registered as `{name}`")
        return found

    def get_dtype_registry(self) -> TargetBase:
        """The object that has `get_or_register_dtype`: all targets share one registry."""
        return self

    def dtype_to_typename(self, dtype: ToLoopyTypeConvertible) -> str:
        """The name of a type in generated code."""
        from warpwright import ValueArg, generate_header

        unit = creation.make_kernel("{:}", [], [ValueArg("value", dtype)], target=self)
        return generate_header(unit)[0].partition(" const value")[0].rpartition("(")[2]

    def vector_dtype(self, base: ToLoopyTypeConvertible, count: int) -> types.NumpyType:
        """The type of a short vector."""
        return types.NumpyType(types.vector_dtype(base, count))

    def is_vector_dtype(self, dtype: ToLoopyTypeConvertible) -> bool:
        """Whether `dtype` is a short vector, such as `float4`."""
        layout = types.NumpyType(dtype).dtype
        lanes = sum(name != "padding0" for name in layout.names or ())
        return lanes > 1 and layout == types.vector_dtype(layout[0], lanes)


class ASTBuilderBase:
    """Offered for annotations only: no target builds a syntax tree in Python."""


def set_default_target(target: TargetBase | None) -> None:
    """Gives `target` to the kernels that are made from now on and name none."""
    creation.default_keywords["target"] = target


def refuse_options(target: TargetBase, **given: object) -> None:
    """Refuses those options of a target's constructor that are set but not implemented."""
    for name, value in given.items():
        if value:
            raise LoopyError(f"the option `{name}` of {type(target).__name__} is not implemented")
