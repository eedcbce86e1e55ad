"""`warpwright.trace`."""

from __future__ import annotations

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import pytest

import warpwright as lp

X = np.arange(10, dtype=np.float32)


def doubler(name: str = "twice") -> Any:
    return lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]", name=name)


def sampled(trace: lp.Trace) -> dict[str, tuple[int, int]]:
    return {it["name"]: (it["calls"], it["samples"]) for it in trace.to_dict()["kernels"]}


def test_each_kernel_is_sampled_and_counted(device: str) -> None:
    first, second, rare = (doubler(name).executor(device) for name in ["first", "second", "rare"])
    first(x=X)
    with lp.trace(skip=9) as trace:
        for _ in range(35):
            first(x=X)
            second(x=X)
        rare(x=X)
    first(x=X)
    assert sampled(trace) == {"first": (35, 3), "second": (35, 3), "rare": (1, 0)}
    kernel = trace.to_dict()["kernels"][0]
    assert kernel["device"] == device.replace("ispc", "cpu")
    assert kernel["total_seconds"] == pytest.approx(35 * kernel["mean_seconds"])
    assert "GFLOP/s" in str(trace) and "without a sample" in str(trace)


def test_rates_come_from_the_exact_counts_of_each_call() -> None:
    product = lp.make_kernel(
        "{[i,k]: 0<=i<n and 0<=k<=i}", "y[i] = sum(k, a[i,k]*x[k])", name="tri"
    )
    gather = lp.make_kernel(
        "{[i]: 0<=i<n}",
        "y[i] = x[at[i]] + 1",
        [lp.GlobalArg("x", shape=10), ...],
        name="gather",
    )
    chosen = lp.make_kernel("{[i]: 0<=i<n}", "if x[i] > 3\n y[i] = 2*x[i]\n end", name="chosen")
    with lp.trace() as trace:
        for n in [4, 10]:
            product(a=np.ones((n, n)), x=np.ones(n))
        gather(x=X, at=np.zeros(5, np.int32))
        chosen(x=X)
    found = {
        it["name"]: [it[rate] and it[rate]["amount"] for rate in ["operations", "bytes"]]
        for it in trace.to_dict()["kernels"]
    }
    assert found == {
        "tri": [2 * (10 + 55), 8 * (10 + 55 + 2 * 14)],
        "gather": [5, 60],
        "chosen": [None, None],
    }


def test_threads_and_nested_traces() -> None:
    knl = doubler().executor("cpu")
    with lp.trace(skip=99) as outer:
        knl(x=X)
        with lp.trace(skip=7) as inner, ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: knl(x=X), range(800)))
    assert (sampled(outer), sampled(inner)) == ({"twice": (801, 8)}, {"twice": (800, 100)})


def test_a_sample_waits_for_its_own_queue_only(queue: Any) -> None:
    cl, arrays = pytest.importorskip("pyopencl"), pytest.importorskip("pyopencl.array")
    knl, other = doubler().executor(queue.context), cl.CommandQueue(queue.context)
    x, other_x = arrays.to_device(queue, X), arrays.to_device(other, X)
    gate, states = cl.UserEvent(queue.context), cl.command_execution_status
    with lp.trace(skip=1):
        held, _ = knl(other, x=other_x, wait_for=[gate])
        timed, _ = knl(queue, x=x)
        assert timed.command_execution_status == states.COMPLETE != held.command_execution_status
        gate.set_status(states.COMPLETE)
    held.wait()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_timeline_ends_with_its_block_and_leaves_out_forked_children(tmp_path: Path) -> None:
    knl, path = doubler().executor("cpu"), tmp_path / "é run.json"
    with pytest.raises(KeyError), lp.trace(timeline=path) as trace:
        knl(x=X)
        if (child := os.fork()) == 0:
            knl(x=X)
            os._exit(0)
        os.waitpid(child, 0)
        raise KeyError
    (event,) = [it for it in json.loads(path.read_text()) if "dur" in it and it["cat"] != "fence"]
    assert (event["name"], event["args"]["bytes"]) == ("twice", 80)
    assert sampled(trace) == {"twice": (1, 1)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": -1}, "`skip` is -1"),
        ({"percent": 101}, "`percent` is 101"),
        ({"skip": 1, "percent": 1}, "not both"),
        ({"seed": 1}, "needs a `percent`"),
        ({"timeline": "no/such/folder.json"}, "no/such/folder.json"),
    ],
)
def test_wrong_options_are_named(options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message), lp.trace(**options):
        pass


def test_a_sample_waits_for_its_own_stream_only() -> None:
    cupy = pytest.importorskip("cupy")
    if not cupy.cuda.is_available():
        pytest.skip("CuPy finds no GPU")
    knl, x, gate = doubler().executor("cuda"), cupy.asarray(X), Event()
    y, held_y = cupy.empty_like(x), cupy.empty_like(x)
    timed, held = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    knl(x=x, y=y)
    cupy.cuda.Device().synchronize()
    with lp.trace(skip=1):
        with held:
            held.launch_host_func(gate.wait, 10)
            knl(x=x, y=held_y)
        with timed:
            knl(x=x, y=y)
        states = timed.done, held.done
        gate.set()
    held.synchronize()
    assert states == (True, False)
