"""A report on what a kernel costs on a device, and why."""

from __future__ import annotations

from warpwright import _core
from warpwright._report import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit

__all__ = ["Explanation", "explain"]


def explain(
    knl: LoopKernel | TranslationUnit,
    device: object = None,
    sizes: Mapping[str, Any] | None = None,
    *,
    run: bool = False,
    remeasure: bool = False,
    entrypoint: str | None = None,
) -> Explanation:
    """Compiles `knl` for `device`, and reports its loops, launches, counts and slow accesses.

    `device` is as for `executor`; None is the CPU. `sizes` gives the integer parameters, and may
    hold numpy values of any other argument, whose shapes and types then count too.

    `run` adds the measured time and the place on the roofline. Arguments that `sizes` lacks are
    generated. The device's peaks are measured once and cached; `remeasure` measures them anew.
    """
    return Explanation(_core.Explained(knl, entrypoint, device, sizes or {}, run, remeasure))


class Explanation(Report):
    """What `explain` found. It prints as tables, and shows as a web page in a notebook."""

    def __init__(self, explained: _core.Explained) -> None:
        self._explained = explained

    def _forms(self) -> _core.Explained:
        return self._explained
