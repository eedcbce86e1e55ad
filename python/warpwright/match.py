"""Queries that select statements, as objects. Every transformation takes their text too."""

from __future__ import annotations

from warpwright import _core
from warpwright._model import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, ClassVar

    from warpwright.kernel import LoopKernel
    from warpwright.kernel.instruction import InstructionBase
    from warpwright.typing import Match

    RuleStack = Iterable[tuple[str, Any]]


class MatchExpressionBase(Value):
    """A test of a statement. `&`, `|` and `~` combine tests; a subclass defines `__call__`."""

    def __call__(self, kernel: LoopKernel, matchable: InstructionBase) -> bool:
        """Whether it selects the statement `matchable`."""
        if not self._is_text():
            raise NotImplementedError(f"{type(self).__name__} does not define `__call__`")
        return _core.matches(self, kernel, matchable, ())

    def __and__(self, other: MatchExpressionBase) -> And:
        return And((self, other))

    def __or__(self, other: MatchExpressionBase) -> Or:
        return Or((self, other))

    def __invert__(self) -> Not:
        return Not(self)

    def _is_text(self) -> bool:
        """Whether its text means the same, so that the compiler need not call it."""
        return False

    def _as_option(self) -> object:
        return str(self) if self._is_text() else _Opaque(self)


class All(MatchExpressionBase):
    """Every statement."""

    def __str__(self) -> str:
        return "all"

    def _is_text(self) -> bool:
        return True


class MultiChildMatchExpressionBase(MatchExpressionBase):
    """A combination of several tests."""

    _fields = ("children",)

    def __init__(self, children: Iterable[MatchExpressionBase]) -> None:
        self.children = tuple(children)

    def _is_text(self) -> bool:
        return all(child._is_text() for child in self.children)


class And(MultiChildMatchExpressionBase):
    """The statements that all of `children` select."""

    def __call__(self, kernel: LoopKernel, matchable: InstructionBase) -> bool:
        return all(child(kernel, matchable) for child in self.children)

    def __str__(self) -> str:
        return f"({' and '.join(map(str, self.children)) or 'all'})"


class Or(MultiChildMatchExpressionBase):
    """The statements that one of `children` selects."""

    def __call__(self, kernel: LoopKernel, matchable: InstructionBase) -> bool:
        return any(child(kernel, matchable) for child in self.children)

    def __str__(self) -> str:
        return f"({' or '.join(map(str, self.children)) or 'not all'})"


class Not(MatchExpressionBase):
    """The statements that `child` does not select."""

    _fields = ("child",)

    def __init__(self, child: MatchExpressionBase) -> None:
        self.child = child

    def __call__(self, kernel: LoopKernel, matchable: InstructionBase) -> bool:
        return not self.child(kernel, matchable)

    def __str__(self) -> str:
        return f"(not {self.child})"

    def _is_text(self) -> bool:
        return self.child._is_text()


class ObjTagged(MatchExpressionBase):
    """The statements that carry the object `tag`."""

    _fields = ("tag",)

    def __init__(self, tag: object) -> None:
        self.tag = tag

    def __call__(self, kernel: LoopKernel, matchable: InstructionBase) -> bool:
        return self.tag in matchable.tags


class GlobMatchExpressionBase(MatchExpressionBase):
    """The statements of which some name fits `glob`, in which `*` and `?` are wildcards."""

    _fields = ("glob",)
    _word: ClassVar[str]

    def __init__(self, glob: str) -> None:
        self.glob = glob

    def __str__(self) -> str:
        return f"{self._word}:{self.glob}"

    def _is_text(self) -> bool:
        return True


class Id(GlobMatchExpressionBase):
    """By id."""

    _word = "id"


class Tagged(GlobMatchExpressionBase):
    """By a tag that is a word."""

    _word = "tag"


class Iname(GlobMatchExpressionBase):
    """By a loop around the statement."""

    _word = "iname"


class Reads(GlobMatchExpressionBase):
    """By a name that the statement reads."""

    _word = "reads"


class Writes(GlobMatchExpressionBase):
    """By a variable that the statement stores to."""

    _word = "writes"


class InKernel(GlobMatchExpressionBase):
    """By the kernel's name."""

    _word = "in_kernel"


_BY_KEY = {kind._word: kind for kind in (Id, Tagged, Iname, Reads, Writes, InKernel)}


class ConcreteStackMatch(Value):
    """A test of a statement and of the uses of rules that lead to a place in it."""

    _fields = ("query",)

    def __init__(self, query: Match) -> None:
        self.query = query

    def __call__(self, kernel: LoopKernel, insn: InstructionBase, rule_stack: RuleStack) -> bool:
        """Whether it selects the place that `rule_stack`, pairs of a rule and tags, leads to."""
        return _core.matches(self.query, kernel, insn, rule_stack)

    def _as_option(self) -> object:
        if type(self) is not ConcreteStackMatch:
            return _Opaque(self)
        return "" if self.query is None else self.query


class _Opaque:
    """Holds a query that the compiler must call."""

    def __init__(self, query: Any) -> None:
        self.query = query

    def __str__(self) -> str:
        return repr(self.query)


def parse_match(expr: Match) -> MatchExpressionBase:
    """The object for a query such as `"id:load* and not writes:tile"`. None selects everything."""
    return expr if isinstance(expr, MatchExpressionBase) else _core.parse_match(expr or "")


def parse_stack_match(smatch: Match) -> ConcreteStackMatch:
    """The object for a query such as `"id:store > ... > id:flux$"`."""
    return smatch if isinstance(smatch, ConcreteStackMatch) else ConcreteStackMatch(smatch)


def _ask(query: Any, kernel: LoopKernel, statement: InstructionBase, uses: RuleStack) -> Any:
    """The answer of a user's query, for the compiler."""
    query = query.query if isinstance(query, _Opaque) else query
    if isinstance(query, ConcreteStackMatch):
        return query(kernel, statement, tuple(uses))
    return query(kernel, statement)
