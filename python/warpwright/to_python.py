"""A translation unit as the Python code that makes it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from warpwright import _core
from warpwright.diagnostic import LoopyError
from warpwright.kernel.data import AddressSpace, Iname
from warpwright.kernel.instruction import VarAtomicity
from warpwright.options import Options
from warpwright.tags import InameImplementationTag, LegacyStringInstructionTag, UseStreamingStoreTag
from warpwright.target import TargetBase
from warpwright.target.c.compiler import CCompiler
from warpwright.types import NumpyType, OpaqueType
from warpwright.typing import auto

if TYPE_CHECKING:
    from warpwright.translation_unit import TranslationUnit

_PREAMBLE = """import numpy as np
import warpwright as lp
from warpwright.kernel.data import Iname, parse_tag
from warpwright.target.c.compiler import CCompiler
"""
_STATEMENT = (
    "id within_inames within_inames_is_final depends_on depends_on_is_final no_sync_with groups "
    "conflicts_with_groups priority predicates tags"
)
_ARRAY = "name dtype shape dim_tags dim_names offset order address_space alignment for_atomic tags"
_ARGUMENT = f"{_ARRAY} is_input is_output"
#: The keywords that rebuild an object of each class.
_FIELDS = {
    "LoopKernel": "name domains assumptions instructions args temporary_variables substitutions "
    "inames reduced_inames iname_slab_increments loop_priority local_sizes index_dtype options "
    "target preambles preamble_generators symbol_manglers silenced_warnings tags",
    "Assignment": f"assignee expression atomicity {_STATEMENT}",
    "CallInstruction": f"assignees expression {_STATEMENT}",
    "CInstruction": f"iname_exprs code read_variables assignees {_STATEMENT}",
    "BarrierInstruction": f"synchronization_kind mem_kind {_STATEMENT}",
    "NoOpInstruction": _STATEMENT,
    "ValueArg": "name dtype approximately tags",
    "ArrayArg": _ARGUMENT,
    "ConstantArg": _ARGUMENT,
    "ImageArg": _ARGUMENT,
    "TemporaryVariable": f"{_ARRAY} base_indices storage_shape base_storage initializer read_only",
    "SubstitutionRule": "name arguments expression tags",
}
#: Fields for which an empty value is not the default.
_ALWAYS = ("shape", "is_input", "is_output", "arguments", "assignees", "iname_exprs")


def t_unit_to_python(
    t_unit: TranslationUnit,
    *,
    var_name: str = "t_unit",
    return_preamble_and_body_separately: bool = False,
) -> Any:
    """Code that leaves a unit which computes the same in the variable `var_name`.

    Objects of the user's, such as tags and callables, cannot be written out and are refused.
    """
    table = ""
    for name, entry in t_unit.callables_table.items():
        kernel = _source(getattr(entry, "subkernel", entry), 1)
        table += f"    {name!r}: lp.CallableKernel({kernel}),\n"
    entrypoints = sorted(t_unit.entrypoints)
    body = f"{var_name} = lp.TranslationUnit({{\n{table}}}, entrypoints={entrypoints})\n"
    return (_PREAMBLE, body) if return_preamble_and_body_separately else f"{_PREAMBLE}\n{body}"


def _source(value: Any, depth: int) -> str:
    """An expression for `value`, to stand `depth` levels deep."""
    if isinstance(value, Options):
        changed = [
            name
            for name in Options.__annotations__
            if getattr(value, name) != getattr(Options(), name)
        ]
        return f"lp.Options({', '.join(f'{name}={getattr(value, name)!r}' for name in changed)})"
    if isinstance(value, _core.Record):
        return _record_source(value, depth)
    if isinstance(value, dict):
        entries = [f"{key!r}: {_source(item, depth + 1)}" for key, item in value.items()]
        return _enclosed("{", entries, "}", depth)
    if isinstance(value, tuple | list | frozenset):
        items = [_source(item, depth + 1) for item in value]
        items = sorted(items) if isinstance(value, frozenset) else items
        return _enclosed("(", items, ",)" if items else ")", depth)
    return _leaf_source(value, depth)


def _record_source(record: Any, depth: int) -> str:
    kind = next(base.__name__ for base in type(record).__mro__ if base.__name__ in _FIELDS)
    keywords = []
    for name in _FIELDS[kind].split():
        value = getattr(record, "ordered_predicates" if name == "predicates" else name)
        is_blank = (
            value is None
            or value is False
            or (isinstance(value, tuple | frozenset | dict) and not value)
        )
        if not is_blank or name in _ALWAYS:
            keywords.append(f"{name}={_source(value, depth + 1)}")
    return _enclosed(f"lp.{kind}(", keywords, ")", depth)


def _leaf_source(value: Any, depth: int) -> str:
    if isinstance(value, AddressSpace):
        return f"lp.AddressSpace.{value.name}"
    if value is None or type(value) in (bool, int, str):
        return repr(value)
    if value is auto:
        return "lp.auto"
    if isinstance(value, NumpyType):
        return _dtype_source(value.dtype)
    if isinstance(value, np.ndarray):
        dtype = _dtype_source(value.dtype)
        return f"np.frombuffer({value.tobytes()!r}, {dtype}).reshape({value.shape})"
    if isinstance(value, Iname):
        return f"Iname({value.name!r}, {_source(value.tags, depth)})"
    if isinstance(value, InameImplementationTag):
        return f"parse_tag({str(value)!r})"
    if isinstance(value, OpaqueType):
        return f"lp.types.{value!r}"
    if isinstance(value, TargetBase):
        fields = (f"{name}={_source(getattr(value, name), depth)}" for name in value._fields)
        return f"lp.{type(value).__name__}({', '.join(fields)})"
    if isinstance(value, CCompiler):
        return f"CCompiler(cc={value.cc!r}, cflags={value.flags}, ldflags={value.link_flags})"
    if isinstance(value, VarAtomicity | LegacyStringInstructionTag | UseStreamingStoreTag):
        return f"lp.{value!r}"
    if hasattr(value, "mapper_method") or isinstance(value, float | complex | np.generic):
        return repr(_core.expression_text(value))
    if hasattr(value, "_as_option") or type(value).__module__.startswith("islpy"):
        return repr(str(value))
    raise LoopyError(f"`t_unit_to_python` cannot write out {value!r}: pickle the unit instead")


def _dtype_source(dtype: np.dtype[Any]) -> str:
    if dtype.name == "bfloat16":
        return 'np.dtype(__import__("ml_dtypes").bfloat16)'
    return f"np.{dtype!r}"


def _enclosed(opening: str, items: list[str], closing: str, depth: int) -> str:
    """The items on one line if they fit, or else on one each."""
    line = ", ".join(items)
    if len(line) + 4 * depth < 80:
        return f"{opening}{line}{closing}"
    inner = "\n" + "    " * (depth + 1)
    return f"{opening}{inner}{f',{inner}'.join(items)},\n{'    ' * depth}{closing[-1]}"
