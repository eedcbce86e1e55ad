"""A report on what a kernel costs on a device, and why."""

from __future__ import annotations

import json
from pathlib import Path

from warpwright import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike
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


class Explanation:
    """What `explain` found. It prints as tables, and shows as a web page in a notebook."""

    def __init__(self, explained: _core.Explained) -> None:
        self._explained = explained

    def __repr__(self) -> str:
        return self._explained.text()

    def _repr_html_(self) -> str:
        return self._explained.fragment()

    def to_json(self) -> str:
        """Every figure, as JSON."""
        return self._explained.json()

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as in `to_json`."""
        figures: dict[str, Any] = json.loads(self.to_json())
        return figures

    def to_html(self) -> str:
        """One web page that needs no other file."""
        return self._explained.page()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a `.html` or `.json` file; any other name gets the text."""
        forms = {".html": self.to_html, ".json": self.to_json}
        text = forms.get(Path(path).suffix.lower(), self._explained.text)()
        Path(path).write_text(text.rstrip() + "\n", encoding="utf-8")
