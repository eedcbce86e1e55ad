"""Tags that the compiler knows, as pytools tags: how loops run, and labels on statements."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from pytools.tag import Tag, UniqueTag

from warpwright import _core


@dataclass(frozen=True)
class LegacyStringInstructionTag(Tag):
    """A word, which `tag:` in a match finds."""

    value: str


@dataclass(frozen=True)
class UseStreamingStoreTag(Tag):
    """The statement's stores bypass the cache."""


@dataclass(frozen=True)
class InameImplementationTag(UniqueTag):
    """A way to run a loop. It prints as the text that `tag_inames` takes."""

    text: ClassVar[str]

    def __str__(self) -> str:
        return self.text

    def _as_option(self) -> str:
        return str(self)

    @property
    def key(self) -> object:
        """A value that is equal for tags that mean the same."""
        return str(self)


class ConcurrentTag(InameImplementationTag):
    """The iterations have no order."""


class HardwareConcurrentTag(ConcurrentTag):
    """Groups, lanes or the lanes of a vector run the iterations."""


class UniqueInameTag(InameImplementationTag):
    """Only one loop around a statement can have this tag."""


@dataclass(frozen=True)
class AxisTag(UniqueInameTag):
    """A tag with the number of an axis."""

    axis: int

    def __str__(self) -> str:
        return f"{self.text}.{self.axis}"


class GroupInameTag(HardwareConcurrentTag, AxisTag):
    """`g.N`"""

    text = "g"


class LocalInameTagBase(HardwareConcurrentTag):
    """Lanes run the iterations."""


class LocalInameTag(LocalInameTagBase, AxisTag):
    """`l.N`"""

    text = "l"


class AutoLocalInameTagBase(LocalInameTagBase):
    """Lanes run the iterations, along an axis that is yet to be chosen."""


class AutoFitLocalInameTag(AutoLocalInameTagBase):
    """`l.auto`"""

    text = "l.auto"


class IlpBaseTag(ConcurrentTag):
    """Independent iterations around each statement."""


class UnrolledIlpTag(IlpBaseTag):
    """`ilp`"""

    text = "ilp"


class LoopedIlpTag(IlpBaseTag):
    """`ilp.seq`"""

    text = "ilp.seq"


class VectorizeTag(UniqueInameTag, HardwareConcurrentTag):
    """`vec`"""

    text = "vec"


class UnrollTag(InameImplementationTag):
    """`unr`"""

    text = "unr"


@dataclass(frozen=True)
class UnrollHintTag(InameImplementationTag):
    """`unr_hint` or `unr_hint.N`"""

    text = "unr_hint"
    value: int | None = None

    def __str__(self) -> str:
        return self.text if self.value is None else f"{self.text}.{self.value}"


class ForceSequentialTag(InameImplementationTag):
    """`for`"""

    text = "for"


class InOrderSequentialSequentialTag(InameImplementationTag):
    """`ord`"""

    text = "ord"


_PLAIN = (
    AutoFitLocalInameTag,
    UnrolledIlpTag,
    LoopedIlpTag,
    VectorizeTag,
    UnrollTag,
    UnrollHintTag,
    ForceSequentialTag,
    InOrderSequentialSequentialTag,
)
_NUMBERED = (GroupInameTag, LocalInameTag, UnrollHintTag)


def parse_tag(tag: Any) -> Any:
    """The tag object that a text such as `"g.0"` names. Anything else is returned as it is."""
    if not isinstance(tag, str):
        return tag
    text = _core.canonical_loop_tag(tag)
    for plain in _PLAIN:
        if plain.text == text:
            return plain()
    word, _, number = text.partition(".")
    return next(numbered(int(number)) for numbered in _NUMBERED if numbered.text == word)


def filter_iname_tags_by_type(
    tags: Any,
    tag_types: type | tuple[type, ...],
    max_num: int | None = None,
    min_num: int | None = None,
) -> set[Any]:
    """The tags of these types, of which there must be from `min_num` to `max_num`."""
    from warpwright.diagnostic import LoopyError

    found = {tag for tag in tags if isinstance(tag, tag_types)}
    if len(found) < (min_num or 0) or (max_num is not None and len(found) > max_num):
        raise LoopyError(f"found {len(found)} tags of type {tag_types}, not {min_num} to {max_num}")
    return found
