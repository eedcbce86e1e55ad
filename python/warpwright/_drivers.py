"""Finds the libraries that came with Python packages. Every command asks, so it imports little."""

from __future__ import annotations

import os
import sys
from _ctypes import dlopen


def find_drivers() -> list[str]:
    """Offers pyopencl's OpenCL loader if the system has none. Returns the folders of packages."""
    try:
        dlopen("libOpenCL.so.1")
    except OSError:
        from pathlib import Path

        for folder in pyopencl_folders():
            for loader in Path(folder).glob(".libs/libOpenCL*"):
                os.environ.setdefault("OPENCL_DYLIB_PATH", str(loader))
    return [str(folder) for folder in sys.path if os.path.isabs(folder)]


def pyopencl_folders() -> list[str]:
    """The folders of the pyopencl package, found without importing it."""
    from importlib.util import find_spec

    spec = find_spec("pyopencl")
    return list((spec and spec.submodule_search_locations) or [])
