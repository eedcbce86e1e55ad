"""How this interpreter starts a worker process."""

from __future__ import annotations

import sys

# The worker imports from where its parent does, but never from a folder only for being in it.
_START = "import sys; sys.path[:] = {!a}; from warpwright.__main__ import main; sys.exit(main())"


def command() -> tuple[str, list[str]]:
    """A program and its arguments that act as the `warpwright` command."""
    return sys.executable, ["-c", _START.format([str(folder) for folder in sys.path if folder])]
