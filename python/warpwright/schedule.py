"""A kernel's order of execution."""

from __future__ import annotations

from warpwright import _core
from warpwright._model import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from warpwright.kernel.function_interface import InKernelCallable
    from warpwright.typing import KernelOrUnit

    Callables = Mapping[str, InKernelCallable]


def linearize(t_unit: KernelOrUnit) -> KernelOrUnit:
    """Preprocesses the entry points, and gives each its `linearization`."""
    return _core.linearize(t_unit, None)


def get_one_linearized_kernel(
    kernel: KernelOrUnit, callables_table: Callables | None = None
) -> KernelOrUnit:
    """`linearize`, for a kernel that may call what is in `callables_table`."""
    return _core.linearize(kernel, callables_table)


get_one_scheduled_kernel = get_one_linearized_kernel


def generate_loop_schedules(
    kernel: KernelOrUnit, callables_table: Callables | None = None, debug_args: object = None
) -> Iterator[KernelOrUnit]:
    """Yields the one linearization. There is no search, and so none to debug."""
    yield get_one_linearized_kernel(kernel, callables_table)


class ScheduleItem(Value):
    """One step of a `linearization`."""


class BeginBlockItem(ScheduleItem):
    """Opens a loop or a sub-kernel."""


class EndBlockItem(ScheduleItem):
    """Closes one."""


class _LoopItem(ScheduleItem):
    _fields = ("iname",)

    def __init__(self, iname: str) -> None:
        self.iname = iname


class _KernelItem(ScheduleItem):
    _fields = ("kernel_name",)

    def __init__(self, kernel_name: str) -> None:
        self.kernel_name = kernel_name


class EnterLoop(_LoopItem, BeginBlockItem):
    """Opens a loop. Those of groups and lanes have no items."""


class LeaveLoop(_LoopItem, EndBlockItem):
    """Closes a loop."""


class CallKernel(_KernelItem, BeginBlockItem):
    """Starts a sub-kernel."""


class ReturnFromKernel(_KernelItem, EndBlockItem):
    """Ends a sub-kernel."""


class RunInstruction(ScheduleItem):
    """Runs a statement."""

    _fields = ("insn_id",)

    def __init__(self, insn_id: str) -> None:
        self.insn_id = insn_id


class Barrier(ScheduleItem):
    """Makes lanes (`"local"`) or groups (`"global"`) wait. An inserted one has no statement."""

    _fields = ("comment", "synchronization_kind", "mem_kind", "originating_insn_id")

    def __init__(
        self,
        comment: str,
        synchronization_kind: str,
        mem_kind: str,
        originating_insn_id: str | None = None,
    ) -> None:
        self.comment, self.synchronization_kind = comment, synchronization_kind
        self.mem_kind, self.originating_insn_id = mem_kind, originating_insn_id

    @property
    def kind(self) -> str:
        """The older name of `synchronization_kind`."""
        return self.synchronization_kind


def sched_item_to_insn_id(sched_item: ScheduleItem) -> Iterator[str]:
    """Yields the id of the statement that an item stands for, if there is one."""
    if id := getattr(sched_item, "insn_id", None) or getattr(
        sched_item, "originating_insn_id", None
    ):
        yield id


def gather_schedule_block(
    schedule: Sequence[ScheduleItem], start_idx: int
) -> tuple[Sequence[ScheduleItem], int]:
    """The items of the block that opens at `start_idx`, and the position after its end."""
    depth = 0
    for position in range(start_idx, len(schedule)):
        item = schedule[position]
        depth += isinstance(item, BeginBlockItem) - isinstance(item, EndBlockItem)
        if depth == 0:
            return schedule[start_idx : position + 1], position + 1
    raise ValueError(f"the block at {start_idx} does not end")


def get_insn_ids_for_block_at(schedule: Sequence[ScheduleItem], start_idx: int) -> frozenset[str]:
    """The statements of the block that opens at `start_idx`."""
    block, _ = gather_schedule_block(schedule, start_idx)
    return frozenset(id for item in block for id in sched_item_to_insn_id(item))
