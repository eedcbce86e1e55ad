"""`tune`: its checks, its store, and its workers."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import warpwright as lp

SIZES = {"n": 3000}
TWICE = lp.make_kernel("{[i]: 0 <= i < n}", "y[i] = 2*x[i]", [lp.GlobalArg("x", float, "n"), ...])
FILE = """domains = ["{[i]: 0 <= i < n}"]
body = "y[i] = 2*x[i]"
dtypes = { x = "float64" }
sizes = { n = 3000 }

[tune]
space = { length = [8, 16, 32, 64, 128, 256, -1] }
steps = [{ split_iname = { iname = "i", inner_length = "$length", outer_tag = "g.0" } }]
"""


def split(knl: Any, length: int) -> Any:
    return lp.split_iname(knl, "i", length, outer_tag="g.0")


def records(store: Path) -> list[Any]:
    lines = [line for file in store.glob("*.jsonl") for line in file.read_text().splitlines(True)]
    return [json.loads(line) for line in lines if line.endswith("}\n")]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_bad_candidate_costs_only_itself(tmp_path: Path) -> None:
    code = """
        #if MODE == 1
        y[i] = 0;
        #elif MODE == 2
        __builtin_trap();
        #elif MODE == 3
        for (volatile int stuck = 1; stuck;) {}
        #elif MODE == 4
        this is not C;
        #endif"""
    fault = lp.CInstruction("i", code, assignees="y[i]", depends_on=frozenset({"store"}))
    knl = lp.make_kernel(
        "{[i]: 0 <= i < n}",
        ["y[i] = 2*x[i] {id=store}", fault],
        [lp.GlobalArg("x, y", float, "n"), ...],
    )

    def schedule(knl: Any, mode: int) -> Any:
        return None if mode == 5 else lp.set_options(knl, build_options=[f"-DMODE={mode}"])

    space = {"mode": [3, 2, 1, 4, 5, 0]}
    found = lp.tune(knl, "cpu", SIZES, space=space, schedule=schedule, timeout=3, store=tmp_path)
    trials = sorted(found.trials, key=lambda trial: trial.parameters["mode"])
    statuses = ["timed", "wrong", "crashed", "timed_out", "refused", "refused"]
    assert [trial.status for trial in trials] == statuses
    assert "`y[0]` is 0" in trials[1].outcome and "signal" in trials[2].outcome
    assert found.best == trials[0]
    with pytest.raises(lp.LoopyError, match=r"(?s)none of the 2 candidates.*mode=1.: wrong"):
        lp.tune(knl, "cpu", SIZES, space={"mode": [1, 2]}, schedule=schedule, store=tmp_path)


def test_a_search_resumes_and_feeds_auto_schedule(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    options: Any = {"space": {"length": [8, 16, 32]}, "schedule": split, "store": tmp_path}
    first = lp.tune(TWICE, "cpu", SIZES, budget=0, **options)
    assert [trial.status for trial in first.trials] == ["timed", "untried", "untried"]
    second = lp.tune(TWICE, "cpu", SIZES, progress=True, **options)
    assert [trial.resumed for trial in second.trials] == [True, False, False]
    assert "3/3, 0 failed" in capsys.readouterr().err

    scheduled = lp.auto_schedule(TWICE, "cpu", SIZES, store=tmp_path)
    assert (
        scheduled == second.kernel == split(lp.infer_unknown_types(TWICE), **second.best.parameters)
    )
    assert "place 2 of 3" in str(lp.explain(scheduled, "cpu", SIZES))
    elsewhere = lp.auto_schedule(TWICE, "cpu", {"n": 3001}, store=tmp_path)
    assert "tuned" not in str(lp.explain(elsewhere, "cpu", SIZES))


def test_the_recipes_are_searched_for_an_einsum(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("WARPWRIGHT_TUNING_DIR", str(tmp_path / "store"))
    a = np.random.default_rng(0).random((600, 500), np.float32)
    lp.einsum("ij,j->i", a, a[0])
    found = lp.tune(lp.einsum_kernels("ij,j->i", a, a[0])[0], budget=1)
    assert {trial.status for trial in found.trials} <= {"timed", "untried"}
    monkeypatch.setenv("WARPWRIGHT_DUMP", str(tmp_path / "dump"))
    np.testing.assert_allclose(lp.einsum("ij,j->i", a, a[0]), a @ a[0], rtol=1e-5)
    (dump,) = (tmp_path / "dump").iterdir()
    assert f"scheduled by {found.best.title}: tuned to" in dump.read_text()


def test_the_command_survives_a_kill(tmp_path: Path) -> None:
    path, store = tmp_path / "twice.toml", tmp_path / "tuning é"
    path.write_text(FILE)
    command = [sys.executable, "-m", "warpwright"]
    options: Any = {"env": os.environ | {"WARPWRIGHT_TUNING_DIR": str(store)}, "text": True}
    with subprocess.Popen(
        [*command, "tune", str(path)], stderr=subprocess.PIPE, **options
    ) as search:
        wait_until(lambda: any("timed" in record["outcome"] for record in records(store)))
        search.kill()
        # The worker shares this pipe, so its end shows that the worker has ended too.
        assert search.communicate(timeout=60)[1] == ""
    (file,) = store.iterdir()
    kept = sum("timed" in record["outcome"] for record in records(store))
    file.write_text(file.read_text() + '{"version":1,"kernel":"torn')
    printed = subprocess.check_output([*command, "tune", str(path)], **options)
    assert f"7 of 7, {kept} of them earlier" in printed and "own(length=-1)   refused" in printed
    assert "tuned to" in subprocess.check_output([*command, "run", "--auto", str(path)], **options)


def test_a_dask_cluster_loses_a_worker_on_the_way(tmp_path: Path) -> None:
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    )
    with cluster, distributed.Client(cluster) as client:
        victim, survivor = client.run(os.getpid).values()
        recorded_at_the_kill = []

        def kill() -> None:
            wait_until(lambda: records(tmp_path))
            recorded_at_the_kill.append(len(records(tmp_path)))
            os.kill(victim, signal.SIGKILL)

        killer = threading.Thread(target=kill)
        killer.start()
        space = {"length": range(8, 20)}
        found = lp.tune(
            TWICE,
            "cpu",
            SIZES,
            space=space,
            schedule=split,
            executor=client.get_executor(),
            store=tmp_path,
        )
        killer.join()
        assert {victim, survivor} & set(client.run(os.getpid).values()) == {survivor}
    assert recorded_at_the_kill[0] < 12
    assert [trial.status for trial in found.trials] == ["timed"] * 12
    assert len(records(tmp_path)) == 12


def test_a_trial_that_an_executor_keeps_losing_is_not_stored(tmp_path: Path) -> None:
    class Leaky(ThreadPoolExecutor):
        def submit(self, function: Any, /, *arguments: Any, **keywords: Any) -> Future[Any]:
            if "length=16" not in str(arguments[1:]):
                return super().submit(function, *arguments, **keywords)
            lost: Future[Any] = Future()
            lost.set_exception(ConnectionError("gone"))
            return lost

    with Leaky(2) as pool:
        space = {"length": [8, 16]}
        found = lp.tune(
            TWICE, "cpu", SIZES, space=space, schedule=split, executor=pool, store=tmp_path
        )
    assert [trial.status for trial in found.trials] == ["timed", "lost"]
    assert len(records(tmp_path)) == 1


def test_bad_searches_are_refused(tmp_path: Path) -> None:
    def edit(knl: Any, length: int) -> Any:
        return knl.with_kernel(knl.default_entrypoint.copy(silenced_warnings=["all"]))

    (tmp_path / "file").touch()
    refusals: list[tuple[dict[str, Any], str]] = [
        ({"sizes": {}}, "needs a value for the size `n`"),
        ({"budget": -1}, "`budget` must be a number of seconds"),
        ({"tolerance": float("nan")}, "`tolerance` must be finite"),
        ({"space": {"length": [8]}}, "go together"),
        ({"space": {"length": []}, "schedule": split}, "no candidates"),
        ({"space": {"length": range(10**6)}, "schedule": split}, "more than 100000 points"),
        ({"space": {"length": [8]}, "schedule": edit}, "not made of steps alone"),
        ({"store": tmp_path / "file"}, "cannot write the tuning results"),
    ]
    for options, message in refusals:
        with pytest.raises(lp.LoopyError, match=message):
            lp.tune(TWICE, **{"sizes": SIZES, "store": tmp_path, **options})
