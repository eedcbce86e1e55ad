"""Transformations of statements."""

from __future__ import annotations

from warpwright import _core
from warpwright._core import apply_step
from warpwright.translation_unit import for_each_kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from warpwright.kernel import LoopKernel
    from warpwright.kernel.instruction import InstructionBase
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import KernelOrUnit, Match, Names

__all__ = [
    "add_dependency",
    "add_nosync",
    "find_instructions",
    "map_instructions",
    "remove_instructions",
    "replace_instruction_ids",
    "set_instruction_priority",
    "simplify_indices",
    "tag_instructions",
]


def find_instructions(
    program: LoopKernel | TranslationUnit, insn_match: Match
) -> list[InstructionBase]:
    """The statements that a query selects, in all kernels."""
    kernels = (getattr(program, "_kernels", None) or {"": program}).values()
    return [
        kernel.instructions[position]
        for kernel in kernels
        for position in _core.select_statements(kernel, insn_match)
    ]


def map_instructions(
    kernel: KernelOrUnit, insn_match: Match, f: Callable[[InstructionBase], InstructionBase]
) -> KernelOrUnit:
    """Replaces each statement that a query selects by `f` of it."""

    def change(each: LoopKernel) -> LoopKernel:
        statements = list(each.instructions)
        for position in _core.select_statements(each, insn_match):
            statements[position] = f(statements[position])
        return each.copy(instructions=statements)

    changed: KernelOrUnit = for_each_kernel(change)(kernel)
    return changed


def tag_instructions(kernel: KernelOrUnit, new_tag: Any, within: Match = None) -> KernelOrUnit:
    """Adds a word or a tag object to statements."""
    return apply_step(kernel, "tag_instructions", new_tag=new_tag, within=within)


def set_instruction_priority(
    kernel: KernelOrUnit, insn_match: Match, priority: int
) -> KernelOrUnit:
    """Sets the priority of statements. Among those that are ready, the highest goes first."""
    return apply_step(kernel, "set_instruction_priority", insn_match=insn_match, priority=priority)


def add_dependency(kernel: KernelOrUnit, insn_match: Match, depends_on: Match) -> KernelOrUnit:
    """Makes statements depend on those that `depends_on`, a query or an id, selects."""
    return apply_step(kernel, "add_dependency", insn_match=insn_match, depends_on=depends_on)


def add_nosync(
    kernel: KernelOrUnit,
    scope: str,
    source: Match,
    sink: Match,
    bidirectional: bool = False,
    force: bool = False,
    empty_ok: bool = False,
) -> KernelOrUnit:
    """Waives `"local"`, `"global"` or `"any"` barriers between sources and sinks.

    A pair counts if the sink depends on the source, if their groups conflict, or with `force`.
    Finding no pair is refused unless `empty_ok`.
    """
    return apply_step(
        kernel,
        "add_nosync",
        scope=scope,
        source=source,
        sink=sink,
        bidirectional=bidirectional,
        force=force,
        empty_ok=empty_ok,
    )


def remove_instructions(kernel: KernelOrUnit, insn_ids: Names | Match) -> KernelOrUnit:
    """Removes statements, given by id or by a query, and the loops that only they used.

    Whatever depended on one of them depends on what it did.
    """
    if callable(insn_ids) or (isinstance(insn_ids, str) and ":" in insn_ids):
        return apply_step(kernel, "remove_instructions", insn_match=insn_ids)
    return apply_step(kernel, "remove_instructions", insn_ids=insn_ids)


def replace_instruction_ids(
    kernel: KernelOrUnit, replacements: Mapping[str, Sequence[str]]
) -> KernelOrUnit:
    """Gives each statement the first of its new ids, and points references at all of them."""
    return apply_step(kernel, "replace_instruction_ids", replacements=replacements)


def simplify_indices(kernel: KernelOrUnit) -> KernelOrUnit:
    """Gathers like terms in indices, and drops the `//` and `%` that loop bounds decide."""
    return apply_step(
        kernel,
        "simplify_indices",
    )
