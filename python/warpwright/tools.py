"""Small helpers that scripts use beside kernels."""

from __future__ import annotations

from warpwright._model import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from warpwright.caching import LoopyKeyBuilder as LoopyKeyBuilder
    from warpwright.caching import clear_in_mem_caches as clear_in_mem_caches
    from warpwright.caching import memoize_on_disk as memoize_on_disk
    from warpwright.to_python import t_unit_to_python as t_unit_to_python
else:
    from warpwright._lazy import lazy_names

    __getattr__ = lazy_names(
        __name__,
        {
            "caching": "LoopyKeyBuilder clear_in_mem_caches memoize_on_disk",
            "to_python": "t_unit_to_python",
        },
    )


class Optional(Value):
    """`Optional(value)` or `Optional()`: tells a value that is None from no value."""

    _fields = ("_values",)

    def __init__(self, *value: Any) -> None:
        if len(value) > 1:
            raise TypeError("an Optional holds one value at most")
        self._values = value

    def __repr__(self) -> str:
        return f"Optional({', '.join(map(repr, self._values))})"

    @property
    def has_value(self) -> bool:
        """Whether it holds a value, which may be None."""
        return bool(self._values)

    @property
    def value(self) -> Any:
        """What it holds. Without a value, this raises an `AttributeError`."""
        if not self._values:
            raise AttributeError("this Optional has no value")
        return self._values[0]


def remove_common_indentation(code: str) -> str:
    """`code` without the indentation that all its lines share."""
    from textwrap import dedent

    return dedent(code).strip("\n")


def empty_aligned(shape: Any, dtype: Any, order: Any = "C", n: int = 64) -> Any:
    """A new numpy array that starts at a multiple of `n` bytes."""
    import numpy as np

    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.empty(size + n, np.uint8)
    start = -memory.ctypes.data % n
    return memory[start : start + size].view(dtype).reshape(shape, order=order)


def address_from_numpy(obj: Any) -> int:
    """The address of an array's first element."""
    return int(obj.ctypes.data)


def cptr_from_numpy(obj: Any) -> Any:
    """The same, as a pointer of ctypes."""
    import ctypes

    return ctypes.c_void_p(address_from_numpy(obj))


def build_ispc_shared_lib(
    cwd: str,
    ispc_sources: Sequence[tuple[str, str]],
    cxx_sources: Sequence[tuple[str, str]],
    ispc_options: Sequence[str] | None = None,
    cxx_options: Sequence[str] | None = None,
    ispc_bin: str = "ispc",
    cxx_bin: str = "g++",
    quiet: bool = True,
) -> None:
    """Builds `shared.so` in the folder `cwd`, from pairs of a file's name and its text."""
    import subprocess
    from pathlib import Path

    def run(*command: str) -> None:
        if not quiet:
            print(*command)
        subprocess.run(command, cwd=cwd, check=True)

    for name, text in (*ispc_sources, *cxx_sources):
        Path(cwd, name).write_text(text)
    for name, _ in ispc_sources:
        run(ispc_bin, "--pic", "-o", f"{name}.o", *(ispc_options or ()), name)
    inputs = [*(f"{name}.o" for name, _ in ispc_sources), *(name for name, _ in cxx_sources)]
    run(cxx_bin, "-shared", "-fPIC", "-o", "shared.so", *inputs, *(cxx_options or ()))
