"""What the classes of the object model share."""

from __future__ import annotations

from warpwright import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, ClassVar, TypeVar

    from typing_extensions import Self

    TagT = TypeVar("TagT")


class Record(_core.Record):
    """An immutable value of the compiler's. `copy(field=…)` gives a changed one.

    The annotated attributes of a subclass are its fields. Each is converted when first read.
    """

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} is immutable: use copy({name}=…)")

    def __dir__(self) -> list[str]:
        annotated = (getattr(base, "__annotations__", ()) for base in type(self).__mro__)
        return sorted({*super().__dir__(), *(name for names in annotated for name in names)})

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def update_persistent_hash(self, key_hash: Any, key_builder: object) -> None:
        """Feeds `digest()` to a hash of pytools' `KeyBuilder`."""
        key_hash.update(self.digest())


class Taggable:
    """Something that carries the user's tags, with the methods of pytools' `Taggable`."""

    tags: frozenset[Any]

    if TYPE_CHECKING:

        def copy(self, **changes: Any) -> Self: ...

    def tagged(self, tags: object) -> Self:
        """A copy with one more tag, or with several."""
        from pytools.tag import check_tag_uniqueness

        return self.copy(tags=check_tag_uniqueness(self.tags | _as_set(tags)))

    def without_tags(self, tags: object, verify_existence: bool = True) -> Self:
        """A copy without this tag, or these."""
        unwanted = _as_set(tags)
        if verify_existence and not unwanted <= self.tags:
            raise ValueError(f"these tags are not there: {set(unwanted - self.tags)}")
        return self.copy(tags=self.tags - unwanted)

    def tags_of_type(self, tag_t: type[TagT]) -> frozenset[TagT]:
        """The tags that are instances of `tag_t`."""
        return frozenset(tag for tag in self.tags if isinstance(tag, tag_t))

    def tags_not_of_type(self, tag_t: type) -> frozenset[Any]:
        """The other tags."""
        return self.tags - self.tags_of_type(tag_t)


def _as_set(tags: Any) -> frozenset[Any]:
    if tags is None:
        return frozenset()
    return frozenset(tags if hasattr(tags, "__iter__") and not isinstance(tags, str) else [tags])


class Value:
    """A plain object that compares, hashes and prints by the attributes named in `_fields`."""

    _fields: ClassVar[tuple[str, ...]] = ()

    def _key(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in self._fields)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash((type(self).__name__, self._key()))

    def __repr__(self) -> str:
        fields: Iterable[str] = (f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"{type(self).__name__}({', '.join(fields)})"

    def copy(self, **changes: object) -> Self:
        """A copy with the given attributes changed."""
        if unknown := changes.keys() - {*vars(self), *self._fields}:
            raise TypeError(f"`{type(self).__name__}` has no field `{min(unknown)}`")
        copied = object.__new__(type(self))
        vars(copied).update(vars(self), **changes)
        return copied

    def update_persistent_hash(self, key_hash: Any, key_builder: Any) -> None:
        """Feeds the class and the fields to a hash of pytools' `KeyBuilder`."""
        key_builder.rec(key_hash, (type(self).__qualname__, self._key()))
