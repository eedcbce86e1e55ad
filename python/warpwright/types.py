"""The types of variables."""

from __future__ import annotations

import sys

from warpwright._model import Value
from warpwright.diagnostic import LoopyError, LoopyTypeError
from warpwright.typing import auto

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import numpy as np

    from warpwright.typing import ToLoopyTypeConvertible as ToLoopyTypeConvertible
else:
    from warpwright._lazy import lazy_names

    __getattr__ = lazy_names(__name__, {"_aliases": "ToLoopyTypeConvertible"})

_struct_names: dict[np.dtype[Any], str] = {}


class LoopyType(Value):
    """The type of a value, or of an array's elements."""

    @property
    def numpy_dtype(self) -> np.dtype[Any]:
        """The same type in numpy. One that numpy lacks is refused."""
        raise LoopyTypeError(f"{self} has no numpy dtype")

    @property
    def itemsize(self) -> int:
        """The bytes of one value."""
        return self.numpy_dtype.itemsize

    def is_integral(self) -> bool:
        """Whether it is an integer type."""
        return False

    def is_complex(self) -> bool:
        """Whether it is a complex type."""
        return False

    def is_composite(self) -> bool:
        """Whether it is a struct or a short vector."""
        return False

    def involves_complex(self) -> bool:
        """Whether it is complex, or has a member that is."""
        return False


class NumpyType(LoopyType):
    """A type that numpy describes: a number, a short vector or a struct."""

    _fields = ("dtype",)

    def __init__(self, dtype: ToLoopyTypeConvertible) -> None:
        import numpy as np

        if dtype is None:
            raise LoopyTypeError("a NumpyType needs a dtype, not None")
        if isinstance(dtype, str) and dtype == "bfloat16":
            __import__("ml_dtypes")  # It gives numpy this name.
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    def __repr__(self) -> str:
        return f"np:{self.dtype!r}"

    @property
    def numpy_dtype(self) -> np.dtype[Any]:
        """The dtype that it wraps."""
        return self.dtype

    def is_integral(self) -> bool:
        """Whether it is a signed or an unsigned integer."""
        return self.dtype.kind in "iu"

    def is_complex(self) -> bool:
        """Whether it is a complex type."""
        return self.dtype.kind == "c"

    def is_composite(self) -> bool:
        """Whether it is a struct or a short vector."""
        return self.dtype.kind == "V" and self.dtype.name != "bfloat16"

    def involves_complex(self) -> bool:
        """Whether it is complex, or has a member that is."""
        members = (NumpyType(self.dtype[name]) for name in self.dtype.names or ())
        return self.is_complex() or any(member.involves_complex() for member in members)

    def update_persistent_hash(self, key_hash: Any, key_builder: Any) -> None:
        """Feeds the type to pytools' `KeyBuilder`."""
        key_builder.rec(key_hash, repr(self.dtype.descr))


class AtomicType(LoopyType):
    """The type of a variable that is updated atomically."""


class AtomicNumpyType(NumpyType, AtomicType):
    """A `NumpyType` that, given to a variable, implies `for_atomic=True`."""


class OpaqueType(LoopyType):
    """A C type of which only the name is known. It can be passed on, but not computed with."""

    _fields = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name


def to_loopy_type(
    dtype: ToLoopyTypeConvertible,
    allow_auto: bool = False,
    allow_none: bool = False,
    for_atomic: bool = False,
) -> Any:
    """`dtype` as a `LoopyType`. None and `auto` stay as they are, where they are allowed."""
    if dtype is None or dtype is auto:
        if not (allow_none if dtype is None else allow_auto):
            raise LoopyError(f"a type is needed here, not {'None' if dtype is None else 'auto'}")
        return dtype
    if for_atomic:
        return AtomicNumpyType(dtype)
    return dtype if isinstance(dtype, LoopyType) else NumpyType(dtype)


def vector_dtype(element: ToLoopyTypeConvertible, lanes: int) -> np.dtype[Any]:
    """The dtype of a short vector, equal to pyopencl's. Three lanes take the room of four."""
    import numpy as np

    names = [f"s{lane}" for lane in range(lanes)] + ["padding0"] * (lanes == 3)
    titles = [*"xyzw"[:lanes], *[None] * len(names)][: len(names)]
    description: Any = {
        "names": names,
        "formats": [np.dtype(element)] * len(names),
        "titles": titles,
    }
    dtype: np.dtype[Any] = np.dtype(description)
    return dtype


def register_struct(name: str, dtype: ToLoopyTypeConvertible) -> None:
    """Makes generated code call the struct with this layout `name`."""
    _struct_names[NumpyType(dtype).dtype] = name


def registered_struct(name: str) -> np.dtype[Any] | None:
    """The dtype that was registered as `name`."""
    return next((dtype for dtype, known in _struct_names.items() if known == name), None)


def struct_name(dtype: np.dtype[Any]) -> str:
    """A struct's name in generated code: as registered here or with pyopencl, or else made up."""
    if dtype in _struct_names:
        return _struct_names[dtype]
    if "pyopencl.tools" in sys.modules:
        try:
            return str(sys.modules["pyopencl.tools"].dtype_to_ctype(dtype))
        except ValueError:
            pass
    from zlib import crc32

    return f"struct_{crc32(repr(dtype.descr).encode()):08x}"
