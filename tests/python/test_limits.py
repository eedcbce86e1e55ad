"""Inputs past each stated limit are refused, with little memory and on a small stack."""

from __future__ import annotations

import resource
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import warpwright as lp

ROW = "{[i]: 0<=i<n}"


def row(body: str, *arguments: Any) -> Any:
    return lp.make_kernel(ROW, body, [*arguments, ...])


def loops(count: int, body: Callable[[list[str]], str], **split: Any) -> Any:
    names = [f"i{number}" for number in range(count)]
    knl = lp.make_kernel([f"{{[{name}]: 0<={name}<n}}" for name in names], body(names))
    for name in names if split else []:
        knl = lp.split_iname(knl, name, 4, **split)
    return knl


def nested(names: list[str]) -> str:
    return f"y[0] = x[0] + {' + '.join(names)}"


def apart(names: list[str]) -> str:
    return "\n".join(f"y_{name}[{name}] = x[0]" for name in names)


def unrolled(length: int, terms: int) -> Any:
    knl = lp.make_kernel(f"{{[i]: 0<=i<{length}}}", "y[i] = " + " + ".join(["x[i]"] * terms))
    return lp.tag_inames(knl, "i:unr")


def rules(count: int, body: str) -> Any:
    lines = [f"f{k + 1}(a) := {body.replace('f', f'f{k}')}" for k in range(count)]
    return row("\n".join(["f0(a) := x[a]", *lines, f"y[i] = f{count}(i)"]))


def remainders(count: int) -> Any:
    index = "(" * count + "i" + "".join(f"*3 + 1) % {1000 + k}" for k in range(count))
    return row(f"y[i] = x[{index}]")


#: Each kernel, and words of the answer.
CASES: dict[str, tuple[Callable[[], Any], str]] = {
    "deepest calls": (lambda: row("y[i] = " + "sin(" * 398 + "x[i]" + ")" * 398), "compiled"),
    "long sum": (lambda: row("y[i] = " + " + ".join(["x[i]"] * 100_000)), "compiled"),
    "remainders": (lambda: remainders(60), "compiled"),
    "slabs of groups": (lambda: loops(30, apart, outer_tag="g.0", slabs=(0, 1)), "compiled"),
    "parentheses": (lambda: row("y[i] = " + "(" * 10**5 + "x[i]" + ")" * 10**5), "400 deep"),
    "chain of rules": (lambda: rules(2000, "f(a)"), "400 deep"),
    "deep rules": (lambda: rules(390, "sin(" * 300 + "f(a)" + ")" * 300), "400 deep"),
    "loops": (lambda: loops(1000, nested), "128 loops"),
    "slabs": (lambda: loops(16, nested, slabs=(1, 1)), "6 loops with slabs"),
    "long unrolling": (lambda: unrolled(2 * 10**9, 1), "unrolling `i`"),
    "wide unrolling": (lambda: unrolled(200_000, 2000), "unrolling `i`"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_kernel_is_compiled_or_refused(case: str) -> None:
    ran = subprocess.run(
        [sys.executable, __file__, case], capture_output=True, text=True, check=False
    )
    assert ran.returncode == 0, ran.stderr
    assert CASES[case][1] in ran.stdout


def answer(case: str) -> None:
    try:
        lp.generate_code_v2(lp.add_dtypes(CASES[case][0](), {"x": np.float64}))
        print("compiled")
    except lp.LoopyError as error:
        print(error)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    threading.stack_size(128 << 10)
    threading.Thread(target=answer, args=sys.argv[1:]).start()
