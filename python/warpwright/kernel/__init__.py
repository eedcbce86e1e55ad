"""The kernel."""

from __future__ import annotations

from enum import IntEnum
from functools import cached_property

from warpwright import _core
from warpwright._lazy import lazy_names
from warpwright._model import Record, Taggable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from pytools import UniqueNameGenerator
    from typing_extensions import Self

    from warpwright.kernel.bounds import InameBounds
    from warpwright.kernel.data import (
        Iname,
        KernelArgument,
        SubstitutionRule,
        TemporaryVariable,
        Variable,
    )
    from warpwright.kernel.instruction import InstructionBase
    from warpwright.options import Options
    from warpwright.schedule import ScheduleItem
    from warpwright.target import TargetBase
    from warpwright.types import NumpyType
    from warpwright.typing import Names
else:
    __getattr__ = lazy_names(__name__, {})


class KernelState(IntEnum):
    """How far a kernel has been prepared. Calls need no resolving, so none is `CALLS_RESOLVED`."""

    INITIAL = 0
    CALLS_RESOLVED = 1
    PREPROCESSED = 2
    LINEARIZED = 3


class LoopKernel(Record, Taggable):
    """Domains, the statements that run over them, and the variables that those use.

    The constructor infers nothing; `make_kernel` is the usual way to make one.
    """

    name: str
    domains: list[Any]
    assumptions: Any
    instructions: list[InstructionBase]
    args: list[KernelArgument]
    temporary_variables: dict[str, TemporaryVariable]
    substitutions: dict[str, SubstitutionRule]
    inames: dict[str, Iname]
    iname_slab_increments: dict[str, tuple[int, int]]
    #: Loops of reductions that became statements. Their bounds do not limit the loops around them.
    reduced_inames: frozenset[str]
    loop_priority: frozenset[tuple[str, ...]]
    local_sizes: dict[int, int]
    index_dtype: NumpyType
    options: Options
    target: TargetBase
    preambles: tuple[tuple[str, str], ...]
    preamble_generators: tuple[Any, ...]
    symbol_manglers: tuple[Any, ...]
    silenced_warnings: frozenset[str]
    state: KernelState
    linearization: list[ScheduleItem] | None
    #: The older name of `linearization`.
    schedule: list[ScheduleItem] | None
    #: The steps that made it, as calls, oldest first.
    history: list[str]
    _loops: frozenset[str]
    _parameters: frozenset[str]
    _writers: dict[str, frozenset[str]]
    _readers: dict[str, frozenset[str]]

    def __new__(
        cls,
        domains: Iterable[Any],
        instructions: Iterable[InstructionBase],
        args: Any = (),
        **fields: Any,
    ) -> Self:
        return _core.new_record(
            cls, "kernel", domains=domains, instructions=instructions, args=args, **fields
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Runs it as the entry point of a unit of its own."""
        return self._unit(*args, **kwargs)

    def executor(self, *args: Any, **kwargs: Any) -> Any:
        """See `TranslationUnit.executor`."""
        return self._unit.executor(*args, **kwargs)

    @cached_property
    def _unit(self) -> Any:
        return _core.make_program(self)

    # Printing

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(str(self))}</pre>"

    def stringify(
        self,
        what: Names | None = None,
        with_dependencies: bool = False,
        use_separators: bool = True,
        show_labels: bool = True,
    ) -> str:
        """The sections named in `what` (by default, all) as text."""
        return _core.stringify(self, what, with_dependencies, use_separators, show_labels)

    # Statements

    @cached_property
    def id_to_insn(self) -> dict[str, InstructionBase]:
        """The statements, by id."""
        return {insn.id: insn for insn in self.instructions}

    def insn_inames(self, insn: str | InstructionBase) -> frozenset[str]:
        """The loops around a statement."""
        return (self.id_to_insn[insn] if isinstance(insn, str) else insn).within_inames

    def all_insn_inames(self) -> dict[str, frozenset[str]]:
        """The loops around each statement."""
        return {insn.id: insn.within_inames for insn in self.instructions}

    def iname_to_insns(self) -> dict[str, set[str]]:
        """The statements inside each loop."""
        return self._statements_by_loop

    @cached_property
    def _statements_by_loop(self) -> dict[str, set[str]]:
        inside: dict[str, set[str]] = {iname: set() for iname in self._loops}
        for insn in self.instructions:
            for iname in insn.within_inames:
                inside[iname].add(insn.id)
        return inside

    def recursive_insn_dep_map(self) -> dict[str, frozenset[str]]:
        """The statements that each one depends on, directly or not."""
        return _core.all_dependencies(self)

    def get_nosync_set(self, insn_id: str, scope: str) -> frozenset[str]:
        """The statements from which `insn_id` needs no barrier of this scope."""
        pairs = self.id_to_insn[insn_id].no_sync_with
        return frozenset(other for other, waived in pairs if waived in (scope, "any"))

    def all_group_names(self) -> frozenset[str]:
        """The groups that statements belong to or conflict with."""
        return frozenset().union(*(i.groups | i.conflicts_with_groups for i in self.instructions))

    # Variables

    @cached_property
    def arg_dict(self) -> dict[str, KernelArgument]:
        """The arguments, by name."""
        return {arg.name: arg for arg in self.args}

    def get_var_descriptor(self, name: str) -> Variable:
        """The argument or temporary called `name`. A loop is described as a private scalar."""
        from warpwright.diagnostic import LoopyValueError
        from warpwright.kernel.data import AddressSpace, TemporaryVariable

        if name in self._loops:
            return TemporaryVariable(name, self.index_dtype, (), AddressSpace.PRIVATE)
        if found := self.arg_dict.get(name) or self.temporary_variables.get(name):
            return found
        raise LoopyValueError(f"nothing is known about `{name}`")

    def writer_map(self) -> dict[str, frozenset[str]]:
        """The statements that store to each variable."""
        return self._writers

    def reader_map(self) -> dict[str, frozenset[str]]:
        """The statements that read each variable."""
        return self._readers

    def get_written_variables(self) -> frozenset[str]:
        """The variables that some statement stores to."""
        return frozenset(self._writers)

    def get_read_variables(self) -> frozenset[str]:
        """The names that statements, domains and the shapes of variables read."""
        variables = (*self.args, *self.temporary_variables.values())
        read = [insn.read_dependency_names() for insn in self.instructions]
        return self._parameters.union(
            self._readers, *read, *(v.supporting_names() for v in variables)
        )

    def get_unwritten_value_args(self) -> frozenset[str]:
        """The arguments that are passed by value."""
        return frozenset(arg.name for arg in self.args if not hasattr(arg, "shape"))

    def get_temporary_to_base_storage_map(self) -> dict[str, str]:
        """The block of each temporary that has a `base_storage`."""
        temporaries = self.temporary_variables.values()
        return {tv.name: tv.base_storage for tv in temporaries if tv.base_storage}

    def global_var_names(self) -> frozenset[str]:
        """The variables in global memory."""
        from warpwright.kernel.data import AddressSpace

        return self._names_in(AddressSpace.GLOBAL)

    def local_var_names(self) -> frozenset[str]:
        """The variables in local memory."""
        from warpwright.kernel.data import AddressSpace

        return self._names_in(AddressSpace.LOCAL)

    def _names_in(self, space: int) -> frozenset[str]:
        variables = (*self.args, *self.temporary_variables.values())
        return frozenset(v.name for v in variables if getattr(v, "address_space", None) == space)

    def local_mem_use(self) -> Any:
        """The bytes of local memory that the temporaries take."""
        local = self.local_var_names()
        return sum(tv.nbytes for tv in self.temporary_variables.values() if tv.name in local)

    # Names

    def non_iname_variable_names(self) -> frozenset[str]:
        """The arguments and the temporaries."""
        return frozenset((*self.arg_dict, *self.temporary_variables))

    def all_variable_names(self) -> frozenset[str]:
        """The names of variables, shared storage, rules and loops."""
        storage = self.get_temporary_to_base_storage_map().values()
        return self._loops.union(self.non_iname_variable_names(), storage, self.substitutions)

    def get_var_name_generator(self) -> UniqueNameGenerator:
        """A source of names that the kernel does not use."""
        return _name_generator(self.all_variable_names())

    def get_instruction_id_generator(self, based_on: str = "insn") -> UniqueNameGenerator:
        """A source of ids that no statement has."""
        return _name_generator(self.id_to_insn)

    def get_group_name_generator(self) -> UniqueNameGenerator:
        """A source of names that no group has."""
        return _name_generator(self.all_group_names())

    def make_unique_instruction_id(
        self,
        insns: Iterable[InstructionBase] | None = None,
        based_on: str = "insn",
        extra_used_ids: Iterable[str] = (),
    ) -> str:
        """An id that neither `insns` (by default, the kernel's) nor `extra_used_ids` has."""
        used = self.id_to_insn if insns is None else (insn.id for insn in insns)
        return _name_generator([*used, *extra_used_ids])(based_on)

    # Loops and domains

    def all_inames(self) -> frozenset[str]:
        """The names of all loops."""
        return self._loops

    def all_referenced_inames(self) -> frozenset[str]:
        """The loops that hold a statement."""
        return frozenset().union(*self.all_insn_inames().values())

    def all_params(self) -> frozenset[str]:
        """The names in the domains that are not loops."""
        return self._parameters

    outer_params = all_params

    def iname_tags(self, iname: str) -> frozenset[Any]:
        """The tags of a loop."""
        return self.inames[iname].tags

    def iname_tags_of_type(
        self,
        iname: str,
        tag_type_or_types: Any,
        max_num: int | None = None,
        min_num: int | None = None,
    ) -> set[Any]:
        """A loop's tags of some classes. A number of them outside the bounds is refused."""
        from warpwright.tags import filter_iname_tags_by_type

        return filter_iname_tags_by_type(
            self.iname_tags(iname), tag_type_or_types, max_num, min_num
        )

    @property
    def isl_context(self) -> Any:
        """islpy's default context, in which the kernel's sets are made."""
        import islpy

        return islpy.DEFAULT_CONTEXT

    def get_home_domain_index(self, iname: str) -> int:
        """The position of the domain that declares a loop."""
        return _core.home_domain(self, iname)

    def parents_per_domain(self) -> list[int | None]:
        """For each domain, the position of the one that it nests under."""
        return _core.domain_parents(self)

    def get_inames_domain(self, inames: Names) -> Any:
        """An islpy set: the domains of these loops, and of the loops that bound them, combined."""
        return _core.loops_domain(self, inames)

    def get_iname_bounds(self, iname: str, constants_only: bool = False) -> InameBounds:
        """A loop's least and greatest value and its length, as islpy expressions."""
        from warpwright.kernel.bounds import iname_bounds

        return iname_bounds(self, iname, constants_only)

    def get_constant_iname_length(self, iname: str) -> int:
        """The most values that a loop takes."""
        return _core.constant_loop_length(self, iname)

    def get_grid_size_upper_bounds(
        self, callables_table: object = None, ignore_auto: bool = False, return_dict: bool = False
    ) -> tuple[Any, Any]:
        """The number of groups and of lanes along each axis, as islpy expressions."""
        return self.get_grid_sizes_for_insn_ids(
            None, ignore_auto=ignore_auto, return_dict=return_dict
        )

    def get_grid_size_upper_bounds_as_exprs(
        self, callables_table: object = None, ignore_auto: bool = False, return_dict: bool = False
    ) -> tuple[Any, Any]:
        """The same, as numbers and pymbolic expressions."""
        return _core.grid_sizes(self, None, ignore_auto, return_dict)

    def get_grid_sizes_for_insn_ids(
        self,
        insn_ids: Iterable[str] | None,
        callables_table: object = None,
        *,
        ignore_auto: bool = False,
        return_dict: bool = False,
    ) -> tuple[Any, Any]:
        """`get_grid_size_upper_bounds`, for the loops of some statements."""
        from warpwright.kernel.bounds import as_pw_affs

        groups, lanes = _core.grid_sizes(self, insn_ids, ignore_auto, return_dict)
        return as_pw_affs(self, groups), as_pw_affs(self, lanes)

    def get_grid_sizes_for_insn_ids_as_exprs(
        self,
        insn_ids: Iterable[str],
        callables_table: object = None,
        *,
        ignore_auto: bool = False,
        return_dict: bool = False,
    ) -> tuple[Any, Any]:
        """`get_grid_size_upper_bounds_as_exprs`, for the loops of some statements."""
        return _core.grid_sizes(self, insn_ids, ignore_auto, return_dict)


def _name_generator(taken: Iterable[str]) -> UniqueNameGenerator:
    from pytools import UniqueNameGenerator

    return UniqueNameGenerator(set(taken))
