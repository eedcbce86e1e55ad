"""Schedules from recipes, and `einsum` on top of them."""

from __future__ import annotations

from warpwright import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike
    from typing import Any

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import Names

__all__ = ["Machine", "auto_schedule", "einsum", "einsum_kernels", "schedule_candidates"]


class Machine:
    """What recipes know of a device, as data. It stands for a device that is not at hand.

    `Machine.of(device)` describes one, and `Machine(text)` reads its `json` back anywhere.
    """

    def __init__(self, json: str) -> None:
        self.json = json

    @classmethod
    def of(cls, device: object = None) -> Machine:
        """The machine that `device` is; `device` is as for `executor`, and None is the CPU."""
        return device if isinstance(device, cls) else cls(_core.describe_machine(device))

    def __repr__(self) -> str:
        return f"Machine({self.json!r})"


def auto_schedule(
    knl: LoopKernel | TranslationUnit,
    device: object = None,
    sizes: Mapping[str, Any] | None = None,
    *,
    fix_sizes: bool | Names = False,
    store: str | PathLike[str] | None = None,
    entrypoint: str | None = None,
) -> TranslationUnit:
    """`knl` with the steps that `tune` found best, or else with those of the best recipe.

    Nothing is run. `device` is as for `executor`, or a `Machine`. `sizes` gives typical values of
    the integer parameters, and may hold numpy values of other arguments, whose shapes and types
    then count. The result is right at all sizes, except that `fix_sizes` (True, or some names)
    compiles sizes in, as `fix_parameters` does. `explain` tells what was chosen, and why.
    """
    machine = Machine.of(device).json
    return _core.ScheduleRequest(knl, entrypoint, machine, sizes or {}, fix_sizes, store).schedule()


def schedule_candidates(
    knl: LoopKernel | TranslationUnit,
    device: object = None,
    sizes: Mapping[str, Any] | None = None,
    *,
    fix_sizes: bool | Names = False,
    entrypoint: str | None = None,
) -> list[tuple[str, str, TranslationUnit]]:
    """The title, the reason and the kernel of each schedule that `tune` would try, best first."""
    machine = Machine.of(device).json
    request = _core.ScheduleRequest(knl, entrypoint, machine, sizes or {}, fix_sizes, None)
    return request.candidates()


def einsum(
    spec: str, /, *operands: Any, out: Any = None, dtype: Any = None, device: object = None
) -> Any:
    """numpy's `einsum`, through a kernel that is scheduled for these shapes and strides.

    It takes the arrays of numpy, torch, CuPy and pyopencl, and runs where they live; `device`, as
    for `executor`, runs host arrays elsewhere. The result is `out`, or a new array in C order.
    """
    return _core.einsum(spec, operands, out, dtype, device)


def einsum_kernels(
    spec: str, /, *operands: Any, out: Any = None, dtype: Any = None
) -> list[TranslationUnit]:
    """The kernels that `einsum` schedules and runs in turn, to `explain` or to `tune`."""
    return _core.einsum_kernels(spec, operands, out, dtype)
