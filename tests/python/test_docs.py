"""The Python examples of the README and of each docs page run, in order, and their links hold."""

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


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere() -> None:
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_every_setting_is_listed() -> None:
    sources = [*ROOT.glob("[cb]*/*/src/**/*.rs"), *ROOT.glob("python/**/*.py")]
    shipped = (source.read_text().partition("#[cfg(test)]\nmod ")[0] for source in sources)
    read = {name for text in shipped for name in re.findall(r'"(WARPWRIGHT_\w+)"', text)}
    listed = (ROOT / "docs/settings.md").read_text().partition("## Tests")[0]
    assert read == set(re.findall(r"`(WARPWRIGHT_\w+)`", listed))
