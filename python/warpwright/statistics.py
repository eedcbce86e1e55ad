"""Exact counts of a kernel's operations, accesses and barriers, as functions of its sizes."""

from __future__ import annotations

from warpwright import _core
from warpwright._core import GuardedPwQPolynomial
from warpwright._counts import (
    CountGranularity,
    MemAccess,
    Op,
    Sync,
    ToCountMap,
    ToCountPolynomialMap,
    accumulate,
)
from warpwright.diagnostic import LoopyValueError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TypeAlias

    from warpwright._counts import Entries
    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import Match

    Program: TypeAlias = LoopKernel | TranslationUnit

__all__ = [
    "CountGranularity",
    "GuardedPwQPolynomial",
    "MemAccess",
    "Op",
    "Sync",
    "ToCountMap",
    "ToCountPolynomialMap",
    "count",
    "estimate_regs_per_thread",
    "gather_access_footprint_bytes",
    "gather_access_footprints",
    "get_barrier_poly",
    "get_mem_access_map",
    "get_op_map",
    "get_synchronization_map",
    "get_synchronization_poly",
    "tally",
]

_GUESSED_SUBGROUP_SIZE = 32


def get_op_map(
    program: Program,
    count_redundant_work: bool = False,
    count_within_subscripts: bool = True,
    subgroup_size: int | str | None = None,
    entrypoint: str | None = None,
    within: Match = None,
) -> ToCountPolynomialMap:
    """How often each `Op` runs, per sub-group of `subgroup_size` lanes (`"guess"` is 32).

    With `count_redundant_work`, a statement outside a hardware axis counts once for each position
    on it. `within` selects the statements.
    """
    size = _subgroup_size(subgroup_size)
    rows = _core.count_operations(
        program, entrypoint, size, count_redundant_work, count_within_subscripts, within
    )
    return ToCountPolynomialMap(None, {Op(*fields): total for fields, total in rows})


def get_mem_access_map(
    program: Program,
    count_redundant_work: bool = False,
    subgroup_size: int | str | None = None,
    entrypoint: str | None = None,
    within: Match = None,
) -> ToCountPolynomialMap:
    """How often each `MemAccess` to global or local memory happens.

    Global accesses that differ along lane axis 0 count per work item, and the others per sub-group.
    """
    size = _subgroup_size(subgroup_size)
    rows = _core.count_accesses(program, entrypoint, size, count_redundant_work, within)
    counts: Entries = {}
    for (*fields, tags, granularity, kernel), total in rows:
        key = MemAccess(
            *fields, variable_tags=tags, count_granularity=granularity, kernel_name=kernel
        )
        accumulate(counts, key, total)
    return ToCountPolynomialMap(None, counts)


def get_synchronization_map(
    program: Program, subgroup_size: int | str | None = None, entrypoint: str | None = None
) -> ToCountPolynomialMap:
    """How often one work item meets each `Sync`, which is the same for every `subgroup_size`."""
    rows = _core.count_synchronization(program, entrypoint)
    return ToCountPolynomialMap(None, {Sync(*fields): total for fields, total in rows})


def get_synchronization_poly(knl: Program) -> ToCountPolynomialMap:
    """`get_synchronization_map`, keyed by the kind alone."""
    counts = get_synchronization_map(knl)
    return counts.copy({key.kind: total for key, total in counts.items()})


def get_barrier_poly(knl: Program) -> GuardedPwQPolynomial:
    """How many barriers, local or global, one work item meets."""
    barriers = get_synchronization_map(knl).filter_by(kind=["barrier_local", "barrier_global"])
    total: GuardedPwQPolynomial = barriers.sum()
    return total


def gather_access_footprints(
    program: Program, ignore_uncountable: bool = False, entrypoint: str | None = None
) -> dict[tuple[str, str], Any]:
    """The islpy set of the indices that are used, for each `(array, "read" or "write")`.

    An access whose indices are not affine is refused, or left out with `ignore_uncountable`.
    """
    return _core.footprints(program, entrypoint, ignore_uncountable, False)


def gather_access_footprint_bytes(
    program: Program, ignore_uncountable: bool = False, entrypoint: str | None = None
) -> dict[tuple[str, str], GuardedPwQPolynomial]:
    """The size in bytes of each set of `gather_access_footprints`."""
    return _core.footprints(program, entrypoint, ignore_uncountable, True)


def count(kernel: Program, set: Any, space: Any = None) -> GuardedPwQPolynomial:
    """The number of points of an islpy set. Counts match sizes by name, so any `space` will do."""
    return _core.count_points(kernel, set)


def estimate_regs_per_thread(knl: Program, entrypoint: str | None = None) -> int:
    """The most distinct scalars, array elements and loop counters in use in one loop body."""
    return _core.estimate_registers(knl, entrypoint)


def tally(
    program: Program,
    arguments: Mapping[str, Any],
    count_granularity: str = "workitem",
    entrypoint: str | None = None,
) -> ToCountMap:
    """Runs the kernel in the interpreter, and counts each `Op` and `MemAccess` as it happens.

    It is slow, but it counts what data decides. `"workgroup"` counts a group's lanes as one.
    """
    if count_granularity not in (CountGranularity.WORKITEM, CountGranularity.WORKGROUP):
        raise LoopyValueError('a tally is per "workitem" or per "workgroup"')
    counts: Entries = {}
    rows = _core.tally(program, entrypoint, {**arguments})
    for memory, dtype, what, variable, items, groups in rows:
        total = items if count_granularity == CountGranularity.WORKITEM else groups
        if variable is None:
            counts[Op(dtype, what)] = total
        elif memory != "private":
            counts[MemAccess(memory, dtype, direction=what, variable=variable)] = total
    return ToCountMap(counts)


def _subgroup_size(size: Any) -> int:
    if size == "guess":
        return _GUESSED_SUBGROUP_SIZE
    if not hasattr(size, "__index__") or not 0 < size < 2**32:
        raise LoopyValueError(
            f'`subgroup_size` must be a positive integer or "guess", not {size!r}'
        )
    return int(size)
