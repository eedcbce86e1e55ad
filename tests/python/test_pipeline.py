"""pipeline_prefetch on the tiles of add_prefetch, and on tiles that are written out."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp

STEPS = "{[t, i, j]: 0 <= t < n and 0 <= i, j < 32}"


def tiled_product(**sizes: int) -> Any:
    knl = lp.make_kernel(
        "{[i, j, k]: 0 <= i < m and 0 <= j < n and 0 <= k < p}", "c[i, j] = sum(k, a[i, k]*b[k, j])"
    )
    knl = lp.add_dtypes(lp.fix_parameters(knl, **sizes), {"a, b": np.float32})
    knl = lp.split_iname(knl, "i", 8, outer_tag="g.1", inner_tag="l.1")
    knl = lp.split_iname(knl, "j", 8, outer_tag="g.0", inner_tag="l.0")
    knl = lp.split_iname(knl, "k", 8)
    for array, swept in [("a", "i_inner, k_inner"), ("b", "k_inner, j_inner")]:
        outer = "i_outer, j_outer, k_outer"
        knl = lp.add_prefetch(knl, array, swept, default_tag="l.auto", fetch_outer_inames=outer)
    return knl


def in_steps(body: str) -> Any:
    arrays = [lp.GlobalArg("x, y", np.float32, shape="n + 1, 32"), ...]
    return lp.tag_inames(lp.make_kernel(STEPS, f"for t\n{body}\nend", arrays), "i:l.0, j:l.0")


def code_of(knl: Any, capability: int) -> str:
    knl = lp.set_options(knl.copy(target=lp.CudaTarget()), compute_capability=capability)
    return str(lp.generate_code_v2(knl).device_code())


def numbers(*shape: int) -> Any:
    return np.random.default_rng(sum(shape)).integers(-9, 10, shape).astype(np.float32)


@pytest.mark.parametrize("stages", [2, 4])
def test_loops_shorter_and_longer_than_the_pipeline(device: str, stages: int) -> None:
    run = lp.pipeline_prefetch(tiled_product(), stages).executor(device)
    for p in (0, 3, 8, 24, 101):
        a, b = numbers(19, p), numbers(p, 13)
        assert_array_equal(run(a=a, b=b)[1][0], a @ b)


def test_copies_are_the_best_that_the_gpu_has(device: str) -> None:
    knl = lp.pipeline_prefetch(tiled_product(m=19, n=12, p=100), 3, align_sources=True)
    assert "cp.async.bulk.tensor.2d" in code_of(knl, 90)
    assert "cp.async.ca" in code_of(knl, 80)
    assert "asm" not in code_of(knl, 75)
    a, b = numbers(19, 100), numbers(100, 12)
    assert_array_equal(knl.executor(device)(a=a, b=b)[1][0], a @ b)


def test_other_local_arrays_keep_their_barriers(device: str) -> None:
    body = """
        <> tile[i] = x[t, i]
        <> doubled[i] = 2*tile[31 - i]
        y[t + 1, j] = doubled[(j + 1) % 32] + tile[j]
    """
    x = numbers(10, 32)
    run = lp.pipeline_prefetch(in_steps(body), 3).executor(device)
    y = run(x=x, y=0 * x)[1][-1]
    assert_array_equal(y[1:], (np.roll(2 * x[:, ::-1], -1, 1) + x)[:-1])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            "<> tile[i] = y[t, i] {id=f, dep=*}\n y[t + 1, j] = tile[31 - j] {dep=f}",
            "reads `y`, which the loop writes",
        ),
        (
            "<> tile[i] = x[t, i] {if=t % 2 == 0}\n y[t, j] = tile[31 - j]",
            "what an earlier one fetched",
        ),
        (
            "y[t, j] = tile[31 - j] {id=r, dep=*, if=t > 0}\n <> tile[i] = x[t, i] {dep=r}",
            "what an earlier one fetched",
        ),
    ],
)
def test_a_fetch_that_cannot_run_ahead_is_refused(body: str, words: str) -> None:
    with pytest.raises(lp.LoopyError, match=words):
        lp.generate_code_v2(lp.pipeline_prefetch(in_steps(body), 2))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((1,), "from 2 to 16 stages"),
        ((2, "scaled"), "not in local memory"),
        ((2,), "no local tile"),
    ],
)
def test_the_step_needs_a_prefetched_tile(options: Any, words: str) -> None:
    with pytest.raises(lp.LoopyError, match=words):
        lp.pipeline_prefetch(in_steps("<> scaled = 2*x[t, i]\n y[t, i] = scaled"), *options)
