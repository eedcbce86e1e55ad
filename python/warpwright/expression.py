"""How a type is seen by an expression that is printed for it."""

from __future__ import annotations

from warpwright.types import NumpyType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.target import TargetBase
    from warpwright.types import LoopyType


def dtype_to_type_context(target: TargetBase, dtype: LoopyType) -> str | None:
    """`"i"`, `"b"`, `"f"` or `"d"` for integers, truth values, and single and double precision."""
    if not isinstance(dtype, NumpyType):
        return None
    element = dtype.dtype[0] if target.is_vector_dtype(dtype) else dtype.dtype
    precisions = {"f": "f", "F": "f", "d": "d", "D": "d", "?": "b"}
    return "i" if element.kind in "iu" else precisions.get(element.char)
