"""`explain` on a GPU. Each test skips without one."""

from __future__ import annotations

from typing import Any

import pytest
from workloads import WORKLOADS

import warpwright as lp


def explained(name: str, sizes: dict[str, int], **options: Any) -> dict[str, Any]:
    knl = WORKLOADS[name].build(lp)
    try:
        knl.executor("cuda")
    except lp.diagnostic.DeviceError as error:
        pytest.skip(str(error))
    return lp.explain(knl, "cuda", sizes, **options).to_dict()


def test_the_compiler_reports_registers_and_local_memory() -> None:
    [launch] = explained("matmul", {"m": 512, "n": 512, "depth": 512})["launches"]
    assert 16 < launch["compiled"]["registers"] <= 255
    assert launch["compiled"]["local_bytes"] == launch["estimated"]["local_bytes"] == 4096


def test_a_run_finds_the_roof_that_bounds_each_kernel() -> None:
    stream = explained("axpy", {"n": 1 << 22}, remeasure=True)["measurement"]
    product = explained("matmul", {"m": 2048, "n": 2048, "depth": 2048}, run=True)["measurement"]
    assert (stream["bound"], product["bound"]) == ("memory", "arithmetic")
    assert stream["peaks"]["float64"] is not None
    assert not stream["includes_copies"]
