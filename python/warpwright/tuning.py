"""Finds the fastest schedule by trying them."""

from __future__ import annotations

import sys
from collections import Counter
from concurrent import futures
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from warpwright import _core
from warpwright.diagnostic import LoopyError, LoopyTypeError

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from os import PathLike

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import Names

__all__ = ["Trial", "Tuning", "tune"]

#: How many trials an executor holds at once, and how often one is handed out before it is lost.
_MOST_PENDING, _ATTEMPTS = 64, 2


@dataclass(frozen=True)
class Trial:
    """One candidate of a search."""

    #: Its recipe and parameters.
    title: str
    parameters: dict[str, Any]
    #: "timed", "refused", "wrong", "crashed", "timed_out", "lost" or "untried".
    status: str
    #: The time of one call, if it is right.
    seconds: float | None
    #: What came of it, in words.
    outcome: str
    #: Whether an earlier search found that.
    resumed: bool


@dataclass(frozen=True, repr=False)
class Tuning:
    """The result of `tune`. It prints as a table, fastest first."""

    #: The kernel under the fastest schedule.
    kernel: TranslationUnit
    best: Trial
    trials: list[Trial]

    def __repr__(self) -> str:
        ranked = sorted(self.trials, key=lambda trial: (trial.seconds is None, trial.seconds))
        width = max(len(trial.title) for trial in ranked)
        return "\n".join(f"{trial.title:{width}}  {trial.outcome}" for trial in ranked)


def tune(
    knl: LoopKernel | TranslationUnit,
    device: str = "cpu",
    sizes: Mapping[str, Any] | None = None,
    *,
    budget: float = 60.0,
    space: Mapping[str, Iterable[Any]] | None = None,
    schedule: Callable[..., TranslationUnit | LoopKernel | None] | None = None,
    executor: futures.Executor | None = None,
    timeout: float | None = None,
    tolerance: float | None = None,
    fix_sizes: bool | Names = False,
    progress: bool | None = None,
    store: str | PathLike[str] | None = None,
    entrypoint: str | None = None,
) -> Tuning:
    """Checks and times schedules of `knl` for `budget` seconds, and stores what it finds.

    A later search goes on where this one ended, and `auto_schedule` takes the fastest.
    `device` is a device's name. `sizes` and `fix_sizes` are as for `auto_schedule`; arrays among
    the sizes are the inputs, and the others are generated.

    The candidates are the recipes', or else `schedule(knl, **values)` for each combination of the
    values in `space`; it may return None to leave one out. Each runs in a worker process, for at
    most `timeout` seconds, and its floats may be off by `tolerance` of their array's largest.
    With an `executor`, they run on its machines. `progress` is by default on in a terminal.
    """
    if not isinstance(device, str):
        raise LoopyTypeError("trials run in other processes, so `device` must be a device's name")
    if (space is None) != (schedule is None):
        raise LoopyTypeError("`space` and `schedule` go together")
    machine = executor.submit(_describe, device).result() if executor else _describe(device)
    request = _core.ScheduleRequest(knl, entrypoint, machine, sizes or {}, fix_sizes, store)
    values = _combinations(space or {})
    points = [_point(request.written(), schedule, it) for it in values] if schedule else None
    search = _core.Search(request, device, budget, timeout, tolerance, points)
    shows = _is_interactive() if progress is None else progress

    def report() -> None:
        if shows:
            print(f"\r{search.progress()}", end="", file=sys.stderr, flush=True)

    try:
        report()
        _run_on(executor, search, report) if executor else _run_here(search, report)
    finally:
        _core.close_benches()
        if shows:
            print(file=sys.stderr)
    kernel, best, rows = search.finish()
    trials = [
        Trial(title, values[position] if schedule else dict(parameters), *rest)
        for position, (title, parameters, *rest) in enumerate(rows)
    ]
    return Tuning(kernel, trials[best], trials)


def _combinations(space: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    lists = {name: list(values) for name, values in space.items()}
    return [
        {name: values[at] for (name, values), at in zip(lists.items(), point, strict=True)}
        for point in _core.space_points([len(values) for values in lists.values()])
    ]


def _point(
    knl: TranslationUnit,
    schedule: Callable[..., TranslationUnit | LoopKernel | None],
    values: dict[str, Any],
) -> tuple[list[tuple[str, str]], TranslationUnit | LoopKernel | None, str]:
    texts = [(name, str(value)) for name, value in values.items()]
    try:
        return texts, schedule(knl, **values), "left out by the schedule"
    except LoopyError as refusal:
        return texts, None, str(refusal).partition("\n")[0]


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _run_here(search: _core.Search, report: Callable[[], None]) -> None:
    job = search.job()
    while task := search.take_next():
        if outcome := _try(job, task[1], search.seconds_left()):
            search.record(task[0], outcome)
        report()


def _run_on(executor: futures.Executor, search: _core.Search, report: Callable[[], None]) -> None:
    job, attempts = search.job(), Counter[int]()
    pending: dict[futures.Future[str | None], tuple[int, str]] = {}

    def submit(task: tuple[int, str]) -> None:
        attempts[task[0]] += 1
        pending[executor.submit(_try, job, task[1], search.seconds_left())] = task

    def collect(future: futures.Future[str | None]) -> None:
        task = pending.pop(future)
        try:
            outcome = future.result()
        except LoopyError:
            raise
        except Exception as error:
            if attempts[task[0]] < _ATTEMPTS:
                return submit(task)
            return search.record_lost(task[0], repr(error))
        if outcome:
            search.record(task[0], outcome)

    try:
        while search.seconds_left():
            while len(pending) < _MOST_PENDING and (task := search.take_next()):
                submit(task)
            if not pending:
                break
            patience = min(search.seconds_left(), 1.0)
            for future in futures.wait(pending, patience, futures.FIRST_COMPLETED).done:
                collect(future)
            report()
    finally:
        for future in pending:
            future.cancel()


# Executors pickle functions by their names, which those of an extension module lack.
def _describe(device: str) -> str:
    return _core.describe_machine(device)


def _try(job: bytes, candidate: str, seconds_left: float) -> str | None:
    return _core.run_trial(job, candidate, seconds_left)
