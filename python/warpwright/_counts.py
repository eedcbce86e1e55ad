"""The keys of counts, and maps from them. `warpwright.statistics` offers these."""

from __future__ import annotations

from warpwright import _core
from warpwright._core import GuardedPwQPolynomial
from warpwright._model import Value
from warpwright.diagnostic import LoopyTypeError, LoopyValueError
from warpwright.types import to_loopy_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
    from typing import Any, ClassVar, TypeAlias

    from typing_extensions import Self

    from warpwright.typing import Expression, ToLoopyTypeConvertible

    Strides: TypeAlias = Mapping[int, Expression]
    Entries: TypeAlias = dict[Any, Any]


class CountGranularity:
    """Who does something once: a work item, a sub-group or a group."""

    WORKITEM = "workitem"
    SUBGROUP = "subgroup"
    WORKGROUP = "workgroup"
    ALL: ClassVar[list[str]] = [WORKITEM, SUBGROUP, WORKGROUP]


def _granularity(granularity: str | None) -> str | None:
    if granularity is not None and granularity not in CountGranularity.ALL:
        known = ", ".join(CountGranularity.ALL)
        raise LoopyValueError(f"`count_granularity` is one of {known}, not {granularity!r}")
    return granularity


class _Key(Value):
    """The key of a count. A field that is None stands for all values."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(str(getattr(self, f)) for f in self._fields)})"

    def copy(self, **changes: object) -> Self:
        """A copy with the given fields changed."""
        return type(self)(**{**vars(self), **changes})


class Op(_Key):
    """An operation in a type: `add`, `mul`, `div`, `pow`, `shift`, `bw` or `func:NAME`."""

    _fields = ("dtype", "name", "count_granularity", "kernel_name")

    def __init__(
        self,
        dtype: ToLoopyTypeConvertible = None,
        name: str | None = None,
        count_granularity: str | None = None,
        kernel_name: str | None = None,
    ) -> None:
        self.dtype = to_loopy_type(dtype, allow_none=True)
        self.name = name
        self.count_granularity = _granularity(count_granularity)
        self.kernel_name = kernel_name

    def _key(self) -> tuple[object, ...]:
        return self.dtype, self.name, self.count_granularity, self.kernel_name


class MemAccess(_Key):
    """A `"load"` or `"store"` in `"global"` or `"local"` memory.

    `lid_strides` and `gid_strides` give the distance in elements between neighbours along each lane
    and group axis on which the access moves; it is None where it is not one number.
    """

    _fields = (
        "mtype",
        "dtype",
        "lid_strides",
        "gid_strides",
        "direction",
        "variable",
        "variable_tags",
        "count_granularity",
        "kernel_name",
    )

    def __init__(
        self,
        mtype: str | None = None,
        dtype: ToLoopyTypeConvertible = None,
        lid_strides: Strides | None = None,
        gid_strides: Strides | None = None,
        direction: str | None = None,
        variable: str | None = None,
        *,
        variable_tags: frozenset[Any] | None = None,
        count_granularity: str | None = None,
        kernel_name: str | None = None,
    ) -> None:
        self.mtype = mtype
        self.dtype = to_loopy_type(dtype, allow_none=True)
        self.lid_strides = lid_strides
        self.gid_strides = gid_strides
        self.direction = direction
        self.variable = variable
        self.variable_tags = frozenset(variable_tags) if variable_tags else None
        self.count_granularity = _granularity(count_granularity)
        self.kernel_name = kernel_name

    def __hash__(self) -> int:
        return hash((self.mtype, self.direction, self.variable, self.variable_tags))

    def _key(self) -> tuple[object, ...]:
        return tuple(_comparable(field, getattr(self, field)) for field in self._fields)


class Sync(_Key):
    """A `kernel_launch`, `barrier_local` or `barrier_global`."""

    _fields = ("kind", "kernel_name")

    def __init__(self, kind: str | None = None, kernel_name: str | None = None) -> None:
        self.kind = kind
        self.kernel_name = kernel_name


def _comparable(field: str, value: Any) -> Any:
    """The value of a key's field, in the form that is the same for all of its spellings."""
    if value is not None and field == "dtype":
        return to_loopy_type(value)
    if value is not None and field in ("lid_strides", "gid_strides"):
        return {axis: s if s is None else _core.canonical_stride(s) for axis, s in value.items()}
    return value


def accumulate(counts: Entries, key: object, total: Any) -> None:
    """Adds `total` to the count of `key`."""
    counts[key] = counts[key] + total if key in counts else total


class ToCountMap:
    """Counts by key. Maps add up, and multiply by a count."""

    def __init__(self, count_map: Mapping[Any, Any] | None = None) -> None:
        self.count_map: Entries = {**count_map} if count_map else {}

    @property
    def dict(self) -> Entries:
        """The older name of `count_map`."""
        return self.count_map

    def __add__(self, other: ToCountMap | int) -> Self:
        if not isinstance(other, ToCountMap):
            if other != 0:
                raise LoopyValueError(f"only 0 or another map can be added to a map, not {other!r}")
            return self
        counts = {**self.count_map}
        for key, total in other.items():
            accumulate(counts, key, total)
        return self.copy(counts)

    __radd__ = __add__

    def __mul__(self, other: Any) -> Self:
        if isinstance(other, ToCountMap):
            raise LoopyValueError("a map can be multiplied by a count, but not by another map")
        return self.copy({key: total * other for key, total in self.items()})

    __rmul__ = __mul__

    def __getitem__(self, index: object) -> Any:
        return self.count_map[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.count_map)

    def __contains__(self, key: object) -> bool:
        return key in self.count_map

    def __len__(self) -> int:
        return len(self.count_map)

    def __repr__(self) -> str:
        return repr(self.count_map)

    def __str__(self) -> str:
        return "\n".join(sorted(f"{key}: {total}" for key, total in self.items()))

    def get(self, key: object, default: Any = None) -> Any:
        """The count of `key`, or else `default`."""
        return self.count_map.get(key, default)

    def items(self) -> ItemsView[Any, Any]:
        """Each key with its count."""
        return self.count_map.items()

    def keys(self) -> KeysView[Any]:
        """What is counted."""
        return self.count_map.keys()

    def values(self) -> ValuesView[Any]:
        """The counts."""
        return self.count_map.values()

    def copy(self, count_map: Mapping[Any, Any] | None = None) -> Self:
        """A map of the same sort with the same entries, or with these."""
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        copied.count_map = {**(self.count_map if count_map is None else count_map)}
        return copied

    def with_set_attributes(self, **kwargs: object) -> Self:
        """Sets these fields in every key; counts whose keys become equal add up."""
        return self._with_keys(lambda key: key.copy(**kwargs))

    def filter_by(self, **kwargs: Any) -> Self:
        """The entries whose keys have each field's given value, or one of its listed values."""
        allowed = {
            field: [_comparable(field, value) for value in _as_list(field, values)]
            for field, values in kwargs.items()
        }
        return self.filter_by_func(
            lambda key: all(
                hasattr(key, field) and _comparable(field, getattr(key, field)) in values
                for field, values in allowed.items()
            )
        )

    def filter_by_func(self, func: Callable[[Any], object]) -> Self:
        """The entries whose keys `func` accepts."""
        return self.copy({key: total for key, total in self.items() if func(key)})

    def group_by(self, *args: str) -> Self:
        """Adds up the counts whose keys agree in these fields. The other fields become None."""
        return self._with_keys(lambda key: type(key)(**{name: getattr(key, name) for name in args}))

    def to_bytes(self) -> Self:
        """Each count times the size of its key's type."""
        for key in self:
            if getattr(key, "dtype", None) is None:
                raise LoopyTypeError(f"{key} has no dtype: call `to_bytes` before `group_by`")
        return self.copy({key: total * key.dtype.itemsize for key, total in self.items()})

    def sum(self) -> Any:
        """The sum of all counts."""
        return sum(self.values())

    def _with_keys(self, new_key: Callable[[Any], object]) -> Self:
        counts: Entries = {}
        for key, total in self.items():
            accumulate(counts, new_key(key), total)
        return self.copy(counts)


def _as_list(field: str, values: Any) -> list[Any]:
    is_one_set_of_tags = field == "variable_tags" and isinstance(values, (set, frozenset))
    is_one = isinstance(values, (str, dict, type)) or not hasattr(values, "__iter__")
    return [values] if is_one or is_one_set_of_tags else list(values)


class ToCountPolynomialMap(ToCountMap):
    """A map whose counts are functions of the kernel's sizes.

    Counts match sizes by name, so `space` is only kept for its user.
    """

    def __init__(self, space: Any, count_map: Mapping[Any, Any] | None = None) -> None:
        super().__init__(count_map)
        self.space = space

    def copy(self, count_map: Mapping[Any, Any] | None = None, space: Any = None) -> Self:
        """A map with the same entries and space, or with these."""
        copied = super().copy(count_map)
        copied.space = self.space if space is None else space
        return copied

    def sum(self) -> Any:
        """The sum of all counts, as a function of the sizes."""
        return sum(self.values(), GuardedPwQPolynomial.zero())

    def eval_and_sum(self, params: Mapping[str, int] | None = None) -> int:
        """The sum of all counts at these sizes."""
        total: int = self.sum().eval_with_dict(params or {})
        return total
