"""The forms that every report has."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from typing import Any, Protocol

    class Forms(Protocol):
        def text(self) -> str: ...
        def json(self) -> str: ...
        def page(self) -> str: ...
        def fragment(self) -> str: ...


class Report(ABC):
    """It prints as tables, and shows as a web page in a notebook."""

    @abstractmethod
    def _forms(self) -> Forms: ...

    def __repr__(self) -> str:
        return self._forms().text()

    def _repr_html_(self) -> str:
        return self._forms().fragment()

    def to_json(self) -> str:
        """Every figure, as JSON."""
        return self._forms().json()

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as in `to_json`."""
        figures: dict[str, Any] = json.loads(self.to_json())
        return figures

    def to_html(self) -> str:
        """One web page that needs no other file."""
        return self._forms().page()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a `.html` or `.json` file; any other name gets the text."""
        forms = {".html": self.to_html, ".json": self.to_json}
        text = forms.get(Path(path).suffix.lower(), self._forms().text)()
        Path(path).write_text(text.rstrip() + "\n", encoding="utf-8")
