"""`auto_schedule`: right results, parallel where that is proved, and nowhere else."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import warpwright as lp

RNG = np.random.default_rng(0)


def general(knl: Any, device: str, arguments: dict[str, Any]) -> tuple[str, Any]:
    """The reason and the kernel of the general recipe, or of the last resort."""
    found = lp.schedule_candidates(knl, device, arguments)
    return next(
        (why, it) for title, why, it in found if title.startswith(("general", "as_written"))
    )


def check(knl: Any, device: str, words: str, **arguments: Any) -> None:
    """The general recipe says `words`, and gives what the kernel as written does."""
    reason, scheduled = general(knl, device, arguments)
    assert words in reason

    def results(kernel: Any, on: str) -> Any:
        return kernel.executor(on)(
            **{name: np.copy(it) if np.ndim(it) else it for name, it in arguments.items()}
        )[1]

    for found, expected in zip(results(scheduled, device), results(knl, "cpu"), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-11)


def test_a_time_loop_launches_from_the_host(device: str) -> None:
    knl = lp.make_kernel(
        ["{[t]: 0 <= t < 5}", "{[i]: 1 <= i < n - 1}", "{[j]: 1 <= j < n - 1}"],
        """for t
             next[i] = (u[i - 1] + u[i + 1])/2 {id=step, dep=*}
             u[j] = next[j] {dep=step}
           end""",
        [lp.GlobalArg("u", shape="n"), lp.TemporaryVariable("next", shape="n"), ...],
    )
    check(knl, device, "t must run in order", u=RNG.random(3000))


def test_nests_share_temporaries_and_a_long_sum(device: str) -> None:
    knl = lp.make_kernel(
        ["{[i]: 0 <= i < n}", "{[k]: 0 <= k < n}", "{[j]: 0 <= j < n}"],
        "<> square[i] = x[i]**2\n<> total = sum(k, square[k])\ny[j] = square[j]/total",
    )
    check(knl, device, "the terms of k", x=RNG.random(20_000))


def test_each_row_gets_its_own_scratch_array(device: str) -> None:
    knl = lp.make_kernel(
        "{[i, j, k]: 0 <= i < n and 0 <= j, k < m}",
        "for i\n <> row[j] = 2*a[i, j]\n b[i, k] = row[m - 1 - k]\nend",
    )
    check(knl, device, "i on", a=RNG.random((70, 33)))


def test_sparse_rows_and_atomic_counts(device: str) -> None:
    knl = lp.make_kernel(
        ["{[i]: 0 <= i < n}", "{[j]: first <= j < end}"],
        """for i
             <> first = starts[i]
             <> end = starts[i + 1]
             y[i] = sum(j, x[keys[j]])
             counts[keys[i]] = counts[keys[i]] + 1 {atomic}
           end""",
        [
            lp.GlobalArg("x, keys", shape="m"),
            lp.GlobalArg("counts", shape="m", for_atomic=True),
            ...,
        ],
    )
    starts, keys = np.arange(0, 301, 3, dtype=np.int32), RNG.integers(0, 300, 300, np.int32)
    counts = np.zeros(300, np.int32)
    check(knl, device, "i on", starts=starts, keys=keys, x=RNG.random(300), counts=counts)


def test_the_schedule_is_right_at_other_sizes() -> None:
    knl = lp.make_kernel(
        "{[i, j, k]: 0 <= i < n and 0 <= j < m and 0 <= k < l}", "c[i, j] = sum(k, a[i, k]*b[k, j])"
    )
    run = lp.auto_schedule(lp.add_dtypes(knl, {"a, b": float}), "cpu", {"n": 64, "m": 64, "l": 64})
    for n, m, k in [(64, 64, 64), (1, 1, 1), (131, 7, 300)]:
        a, b = RNG.random((n, k)), RNG.random((k, m))
        np.testing.assert_allclose(run(a=a, b=b)[1][0], a @ b)


def test_fixed_sizes_refuse_others() -> None:
    knl = lp.make_kernel("{[i, j]: 0 <= i < n and 0 <= j < m}", "y[i, j] = 2*x[i, j]")
    run = lp.auto_schedule(knl, sizes={"x": np.ones((9, 3))}, fix_sizes="m")
    assert (run(x=np.ones((20, 3)))[1][0] == 2).all()
    with pytest.raises(ValueError, match=r"has the shape \(9, 4\), but the kernel takes \(9, 3\)"):
        run(x=np.ones((9, 4)))


def test_explain_says_what_was_chosen_and_what_came_second() -> None:
    knl = lp.make_kernel(
        "{[i]: 0 <= i < n}", "y[i] = x[keys[i]]", [lp.GlobalArg("x", shape="n"), ...]
    )
    knl = lp.add_dtypes(knl, {"x": float, "keys": np.int32})
    titles = {why: title for title, why, _ in lp.schedule_candidates(knl, "cpu", {"n": 5000})}
    scheduled = lp.auto_schedule(knl, lp.Machine(lp.Machine.of("cpu").json), {"n": 5000})
    report = lp.explain(scheduled, sizes={"n": 5000})
    choice = report.to_dict()["schedule"]
    for place, found in [("chosen", choice["chosen"]), ("second", choice["runners_up"][0])]:
        (line,) = (line for line in str(report).splitlines() if line.split()[:1] == [place])
        assert line.endswith(found["reason"]) and titles[found["reason"]] in line


def test_a_kernel_with_a_schedule_keeps_it() -> None:
    knl = lp.add_dtypes(lp.make_kernel("{[i]: 0 <= i < n}", "y[i] = x[i]"), {"x": float})
    split = lp.infer_unknown_types(lp.split_iname(knl, "i", 8, outer_tag="g.0"))
    assert lp.auto_schedule(split) == split


def test_bad_requests_are_refused() -> None:
    knl = lp.make_kernel("{[i]: 0 <= i < size}", "y[i] = x[i]", assumptions="size >= 2")
    with pytest.raises(lp.LoopyError, match="`x`"):
        lp.auto_schedule(knl, sizes={"size": 8})
    knl = lp.add_dtypes(knl, {"x": float})
    with pytest.raises(lp.LoopyError, match="did you mean `size`"):
        lp.auto_schedule(knl, sizes={"sise": 8})
    with pytest.raises(lp.LoopyError, match="size = 1 breaks the assumption"):
        lp.auto_schedule(knl, sizes={"size": 1})
    with pytest.raises(lp.LoopyError, match="`size` must be an integer"):
        lp.auto_schedule(knl, sizes={"size": 2.5})
    with pytest.raises(lp.LoopyError, match="`size` is to be fixed, but has no value"):
        lp.auto_schedule(knl, fix_sizes="size")


@pytest.mark.parametrize(("key", "flags"), [("auto_schedule = true", []), ("", ["--auto"])])
def test_a_file_or_a_flag_asks_for_it(tmp_path: Path, key: str, flags: list[str]) -> None:
    path = tmp_path / "twice.toml"
    path.write_text(f"""domains = ["{{[i]: 0 <= i < n}}"]
        body = "y[i] = 2*x[i]"
        dtypes = {{ x = "float32" }}
        sizes = {{ n = 5000 }}
        {key}""")
    for command, words in [("run", "\nschedule  "), ("explain", "chosen")]:
        line = [sys.executable, "-m", "warpwright", command, str(path), *flags]
        assert words in subprocess.run(line, capture_output=True, text=True, check=True).stdout
