"""Draws the tutorial's pictures into this folder.

    python docs/pictures/draw.py [NAME ...]

`speeds` runs the tutorial and times its kernels, so it needs a quiet machine.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import re
import sys
import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
INK, GRID, PAPER = "#1f2933", "#9aa5b1", "#ffffff"
BLUE, PALE_BLUE, ORANGE, PALE_ORANGE = "#2a6fbb", "#cfe1f5", "#d9730d", "#fbe3c8"


def box(x: float, y: float, width: float, height: float, fill: str, edge: str = GRID) -> str:
    place = f'x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}"'
    return f'<rect {place} fill="{fill}" stroke="{edge}"/>'


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:g} {y1:g}L{x2:g} {y2:g}" stroke="{BLUE}" stroke-dasharray="4 3"/>'


def grid(x: float, y: float, widths: list[int], heights: list[int]) -> Iterator[str]:
    for row, height in enumerate(heights):
        for column, width in enumerate(widths):
            yield box(x + sum(widths[:column]), y + sum(heights[:row]), width, height, "none")


def groups() -> Iterator[str]:
    """The tiles of `c`, and the lanes of one."""
    yield text(180, 24, "c: one tile for each group")
    yield box(140, 120, 80, 30, PALE_BLUE)
    yield from grid(60, 60, [80, 80, 80, 30], [30, 30, 30, 30, 30, 14])
    yield text(195, 50, "j_outer (g.0) →")
    yield f'<g transform="rotate(-90 46 142)">{text(46, 142, "← i_outer (g.1)")}</g>'
    yield text(195, 248, "tiles at the edges are cut short")
    yield text(560, 24, "a tile: one element for each lane")
    yield line(220, 120, 430, 90)
    yield line(220, 150, 430, 190)
    yield box(430, 90, 260, 100, PALE_BLUE)
    yield box(530, 130, 20, 20, BLUE)
    yield from grid(430, 90, [20] * 13, [20] * 5)
    yield text(560, 80, "j_inner (l.0) →")
    yield f'<g transform="rotate(-90 708 140)">{text(708, 140, "← i_inner (l.1)")}</g>'
    yield text(560, 226, "i = 16·i_outer + i_inner")
    yield text(560, 248, "j = 64·j_outer + j_inner")


def tiles() -> Iterator[str]:
    """What one group reads in one step along the sum."""
    yield box(30, 100, 180, 60, PALE_ORANGE)
    yield box(90, 100, 30, 60, ORANGE)
    yield from grid(30, 40, [30] * 6, [60] * 3)
    yield box(330, 40, 60, 180, PALE_ORANGE)
    yield box(330, 100, 60, 30, ORANGE)
    yield from grid(270, 40, [60] * 3, [30] * 6)
    yield box(570, 100, 60, 60, BLUE)
    yield from grid(510, 40, [60] * 3, [60] * 3)
    yield text(240, 135, "·")
    yield text(480, 135, "=")
    notes = [
        ("a", "a_fetch: 64 rows, 32 terms", "k_outer moves it right"),
        ("b", "b_fetch: 32 terms, 64 columns", "k_outer moves it down"),
        ("c", "one group: 16 by 16 lanes,", "each with 4 by 4 sums"),
    ]
    for at, (name, first, second) in enumerate(notes):
        yield from (
            text(120 + 240 * at, y, it) for y, it in [(28, name), (242, first), (262, second)]
        )


def speeds() -> Iterator[str]:
    """A bar for each of the tutorial's schedules, from the best of many calls."""
    names = tutorial()
    arrays = {name: names[name] for name in "abc"}
    rates = {}
    for name in ["plain", "parallel", "tiled", "automatic"]:
        call = partial(names[name], **arrays)
        seconds = min(timeit.repeat(call, number=1, repeat=5 if name == "plain" else 100))
        rates[name] = 2 * 500**3 / seconds / 1e9
    machine = json.loads(names["lp"].Machine.of("cpu").json)
    where = f"{machine['compute_units']} cores of an {machine['name']}"
    yield text(110, 28, f"GFLOP/s of the 500 by 500 product in float32, on {where}", "start")
    for at, (name, rate) in enumerate(rates.items()):
        y, width = 52 + 52 * at, 540 * rate / max(rates.values())
        yield text(100, y + 23, name, "end")
        yield box(110, y, width, 36, BLUE, "none")
        yield text(118 + width, y + 23, f"{rate:.0f}", "start")


def tutorial() -> dict[str, Any]:
    """The names that the tutorial's examples define, without its searches."""
    fences = re.findall(
        r"^```python\n(.*?)^```", (HERE.parent / "tutorial.md").read_text(), re.S | re.M
    )
    names: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as store, contextlib.redirect_stdout(io.StringIO()):
        os.environ["WARPWRIGHT_TUNING_DIR"] = store
        exec("".join(fence for fence in fences if "tuned" not in fence), names)
    return names | {"c": names["a"].copy()}


def main() -> None:
    pictures = {picture.__name__: picture for picture in [groups, tiles, speeds]}
    for name in sys.argv[1:] or pictures:
        style = f'font-family="sans-serif" font-size="14" fill="{INK}"'
        head = f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="276" {style}>'
        parts = [head, box(0, 0, 720, 276, PAPER, "none"), *pictures[name](), "</svg>\n"]
        (HERE / f"{name}.svg").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
