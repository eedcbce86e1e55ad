"""Statements. Each constructor also takes the fields of `InstructionBase` as keywords."""

from __future__ import annotations

from warpwright._core import new_record
from warpwright._model import Record, Taggable, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from typing_extensions import Self

    from warpwright.tags import LegacyStringInstructionTag as LegacyStringInstructionTag
    from warpwright.tags import UseStreamingStoreTag as UseStreamingStoreTag
    from warpwright.tools import Optional
    from warpwright.typing import Expression, Names

    Rewrite = Callable[[Expression], Expression]
else:
    from warpwright._lazy import lazy_names

    __getattr__ = lazy_names(__name__, {"tags": "LegacyStringInstructionTag UseStreamingStoreTag"})


class UniqueName(Value):
    """An id that is only a prefix, from which an unused one is made."""

    _fields = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name


class HappensAfter(Value):
    """One dependency. It holds in each iteration of the loops that two statements share."""

    _fields = ("variable_name", "instances_rel")

    def __init__(self, variable_name: str | None = None, instances_rel: object = None) -> None:
        if instances_rel is not None:
            from warpwright.diagnostic import LoopyError

            raise LoopyError("`instances_rel` is not implemented: leave it None")
        self.variable_name, self.instances_rel = variable_name, instances_rel


class InstructionBase(Record, Taggable):
    """A statement. It runs once for each point of its loops at which its predicates hold."""

    id: Any
    within_inames: frozenset[str]
    within_inames_is_final: bool
    depends_on: frozenset[str]
    depends_on_is_final: bool
    no_sync_with: frozenset[tuple[str, str]]
    groups: frozenset[str]
    conflicts_with_groups: frozenset[str]
    priority: int
    #: The predicates, in the order in which they are evaluated.
    ordered_predicates: tuple[Expression, ...]
    assignees: tuple[Expression, ...]
    _written: tuple[str, ...]
    _read: frozenset[str]
    _subscript_deps: tuple[frozenset[str], ...]
    _reduced: frozenset[str]
    _swept: frozenset[str]

    @property
    def predicates(self) -> frozenset[Expression]:
        """The conditions under which it runs, without their order."""
        return frozenset(self.ordered_predicates)

    @property
    def happens_after(self) -> Mapping[str, HappensAfter]:
        """`depends_on`, as a mapping from ids."""
        return dict.fromkeys(sorted(self.depends_on), HappensAfter())

    @property
    def assignee_name(self) -> str:
        """The one variable that it stores to."""
        if len(self._written) != 1:
            raise ValueError(f"`{self.id}` has {len(self._written)} assignees, not one")
        return self._written[0]

    def assignee_var_names(self) -> tuple[str, ...]:
        """The variable of each assignee."""
        return self._written

    def assignee_subscript_deps(self) -> tuple[frozenset[str], ...]:
        """The names in the indices of each assignee."""
        return self._subscript_deps

    def read_dependency_names(self) -> frozenset[str]:
        """The variables and loops that it reads."""
        return self._read

    def write_dependency_names(self) -> frozenset[str]:
        """The variables that it stores to, and the names in their indices."""
        return frozenset(self._written).union(*self._subscript_deps)

    def dependency_names(self) -> frozenset[str]:
        """All names that it uses."""
        return self._read.union(self._written)

    def reduction_inames(self) -> frozenset[str]:
        """The loops that it reduces over."""
        return self._reduced

    def sub_array_ref_inames(self) -> frozenset[str]:
        """The loops that its sub-arrays sweep."""
        return self._swept

    def with_transformed_expressions(self, f: Rewrite, assignee_f: Rewrite | None = None) -> Self:
        """A copy with `f` applied to each expression, or `assignee_f` to the assignees."""
        predicates = [f(predicate) for predicate in self.ordered_predicates]
        return self.copy(predicates=predicates, **self._transformed(f, assignee_f or f))

    def _transformed(self, f: Rewrite, assignee_f: Rewrite) -> dict[str, Any]:
        return {}


class MultiAssignmentBase(InstructionBase):
    """A statement that stores the value of an expression."""

    expression: Expression
    atomicity: tuple[VarAtomicity, ...]
    temp_var_types: tuple[Optional, ...]


class Assignment(MultiAssignmentBase):
    """`assignee = expression`. With `temp_var_type=Optional(dtype)` it declares a temporary."""

    assignee: Expression

    def __new__(
        cls, assignee: Expression, expression: Expression, id: Any = None, **fields: Any
    ) -> Self:
        return new_record(
            cls, "assignment", assignee=assignee, expression=expression, id=id, **fields
        )

    @property
    def temp_var_type(self) -> Optional:
        """Whether it declares a temporary, and with what type."""
        return self.temp_var_types[0]

    def _transformed(self, f: Rewrite, assignee_f: Rewrite) -> dict[str, Any]:
        return {"assignee": assignee_f(self.assignee), "expression": f(self.expression)}


class CallInstruction(MultiAssignmentBase):
    """Stores each result of a call or of a reduction on tuples; there may be none."""

    def __new__(cls, assignees: Any, expression: Expression, id: Any = None, **fields: Any) -> Self:
        return new_record(cls, "call", assignees=assignees, expression=expression, id=id, **fields)

    def arg_id_to_arg(self) -> dict[int, Expression]:
        """The arguments at 0, 1, … and the assignees at -1, -2, …."""
        results = {-1 - place: assignee for place, assignee in enumerate(self.assignees)}
        return {**dict(enumerate(self.expression.parameters)), **results}

    def _transformed(self, f: Rewrite, assignee_f: Rewrite) -> dict[str, Any]:
        return {
            "assignees": list(map(assignee_f, self.assignees)),
            "expression": f(self.expression),
        }


class CInstruction(InstructionBase):
    """Text in the target's language. `iname_exprs` names the loops, or index values, that
    it uses.
    """

    iname_exprs: tuple[tuple[str, Expression], ...]
    code: str
    read_variables: frozenset[str]

    def __new__(
        cls,
        iname_exprs: Any,
        code: str,
        read_variables: Names = (),
        assignees: Any = (),
        id: Any = None,
        **fields: Any,
    ) -> Self:
        from textwrap import dedent

        return new_record(
            cls,
            "code",
            iname_exprs=iname_exprs,
            code=dedent(code).strip("\n"),
            read_variables=read_variables,
            assignees=assignees,
            id=id,
            **fields,
        )

    def _transformed(self, f: Rewrite, assignee_f: Rewrite) -> dict[str, Any]:
        bindings = [(name, f(value)) for name, value in self.iname_exprs]
        return {"assignees": list(map(assignee_f, self.assignees)), "iname_exprs": bindings}


class NoOpInstruction(InstructionBase):
    """Nothing: a point to hang dependencies on."""

    def __new__(cls, id: Any = None, **fields: Any) -> Self:
        return new_record(cls, "nop", id=id, **fields)


class BarrierInstruction(InstructionBase):
    """Makes lanes (`"local"`) or groups (`"global"`) wait, and orders accesses to `mem_kind`."""

    synchronization_kind: str
    mem_kind: str

    def __new__(cls, id: Any = None, **fields: Any) -> Self:
        return new_record(cls, "barrier", id=id, **fields)


def make_assignment(
    assignees: Iterable[Expression],
    expression: Expression,
    temp_var_types: Any = None,
    **fields: Any,
) -> MultiAssignmentBase:
    """An `Assignment` if there is one assignee and it is no sub-array, or else a
    `CallInstruction`.
    """
    call = CallInstruction(
        tuple(assignees),
        expression,
        temp_var_types=temp_var_types,
        **{name: value for name, value in fields.items() if name != "atomicity"},
    )
    if len(call.assignees) != 1 or call.sub_array_ref_inames():
        return call
    return Assignment(call.assignees[0], expression, temp_var_types=temp_var_types, **fields)


class MemoryOrdering:
    """The orderings of C11's atomics. Every atomic statement here is relaxed or stronger."""

    RELAXED, ACQUIRE, RELEASE, ACQ_REL, SEQ_CST = range(5)

    @staticmethod
    def to_string(v: int) -> str:
        """The name of an ordering."""
        return ("RELAXED", "ACQUIRE", "RELEASE", "ACQ_REL", "SEQ_CST")[v]


class MemoryScope:
    """Who an atomic operation is atomic for. `auto` follows the variable's address space."""

    auto, WORK_ITEM, WORK_GROUP, DEVICE, ALL_SVM_DEVICES = range(-1, 4)

    @staticmethod
    def to_string(v: int) -> str:
        """The name of a scope."""
        return ("auto", "WORK_ITEM", "WORK_GROUP", "DEVICE", "ALL_SVM_DEVICES")[v + 1]


class VarAtomicity(Value):
    """Says that a statement's access to a variable is atomic."""

    _fields = ("var_name",)

    def __init__(self, var_name: str) -> None:
        self.var_name = var_name


class OrderedAtomic(VarAtomicity):
    """An atomic access with an ordering and a scope."""

    ordering = MemoryOrdering.RELAXED
    scope = MemoryScope.auto


class AtomicInit(OrderedAtomic):
    """Sets the first value of a variable that others update atomically."""


class AtomicUpdate(OrderedAtomic):
    """Nothing comes between the statement's read of the variable and its store."""
