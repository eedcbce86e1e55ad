"""The Python examples of the README and of each docs page run, in order."""

from __future__ import annotations

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    if FENCE.search(page.read_text())
]


def script_of(page: str) -> str:
    """The page's examples, each on the lines that it has in the page."""
    script = ""
    for fence in FENCE.finditer(page):
        script += "\n" * (page.count("\n", 0, fence.start(1)) - script.count("\n")) + fence[1]
    return script


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    script = tmp_path / f"{page.stem}_examples.py"
    script.write_text(script_of(page.read_text()))
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
