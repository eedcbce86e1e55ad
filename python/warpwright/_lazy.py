"""Names that a module offers without importing their homes until they are used."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import ModuleType


def load(name: str) -> ModuleType:
    """The module with this full name."""
    __import__(name)
    return sys.modules[name]


def lazy_names(module: str, homes: Mapping[str, str]) -> Callable[[str], object]:
    """A `__getattr__` for `module` that finds its submodules, and the names in `homes`.

    `homes` maps a module inside the package to its names, separated by spaces.
    """

    def find(name: str) -> object:
        for home, names in homes.items():
            if name in names.split():
                found = getattr(load(f"warpwright.{home}"), name)
                setattr(sys.modules[module], name, found)
                return found
        if not name.startswith("__"):
            try:
                return load(f"{module}.{name}")
            except ModuleNotFoundError as error:
                if error.name != f"{module}.{name}":
                    raise
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find
