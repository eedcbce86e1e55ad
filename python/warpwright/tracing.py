"""Sampled timing of the kernels that a program runs."""

from __future__ import annotations

from warpwright import _core
from warpwright._report import Report
from warpwright.diagnostic import LoopyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from os import PathLike

__all__ = ["Trace", "trace"]


def trace(
    skip: int | None = None,
    *,
    percent: float | None = None,
    seed: int | None = None,
    timeline: str | PathLike[str] | None = None,
) -> Trace:
    """Times the kernels that any thread runs within a `with` block.

    Only samples are fenced. `skip` passes over so many calls of each kernel before each sample;
    `percent` draws samples at random instead, from `seed` if given. With neither, every call is
    a sample. `timeline` names a file to write for Perfetto.
    """
    return Trace(lambda: _core.Tracer(skip, percent, seed, timeline))


class Trace(Report):
    """After its block: each kernel's calls, times and rates, as tables or as a web page."""

    def __init__(self, start: Callable[[], _core.Tracer]) -> None:
        self._start = start
        self._tracer: _core.Tracer | None = None
        self._traced: _core.Traced | None = None

    def __enter__(self) -> Trace:
        if self._tracer is not None:
            raise LoopyError("this trace is already running: call `trace` again for another")
        self._tracer, self._traced = self._start(), None
        return self

    def __exit__(self, *_: object) -> None:
        if self._tracer is not None:
            self._traced, self._tracer = self._tracer.finish(), None

    def __repr__(self) -> str:
        return "<a trace that has not ended>" if self._traced is None else super().__repr__()

    def _forms(self) -> _core.Traced:
        if self._traced is None:
            raise LoopyError("a trace has its figures only after its `with` block")
        return self._traced
