"""Kernels from Fortran subroutines."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import warpwright
from warpwright import _core
from warpwright.diagnostic import LoopyError
from warpwright.kernel.creation import default_keywords

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from warpwright.target import TargetBase
    from warpwright.translation_unit import TranslationUnit

__all__ = ["c_preprocess", "parse_fortran", "parse_transformed_fortran"]

_UNNAMED = "<fortran>"


def parse_fortran(
    source: str,
    filename: str | os.PathLike[str] = _UNNAMED,
    free_form: bool | None = None,
    strict: bool | None = None,
    seq_dependencies: bool | None = None,
    auto_dependencies: bool | None = None,
    target: TargetBase | None = None,
) -> TranslationUnit:
    """A kernel for each subroutine in `source`. Those that no other calls are the entry points.

    `free_form=None` tells the form from `filename` or from the text. Each statement depends on the
    one before it, unless `seq_dependencies` (formerly `auto_dependencies`) is false. Both values of
    `strict` read the same language.
    """
    if seq_dependencies is not None and auto_dependencies is not None:
        raise TypeError("give `seq_dependencies` or its older name `auto_dependencies`, not both")
    in_sequence = auto_dependencies if seq_dependencies is None else seq_dependencies
    return _core.parse_fortran(
        source,
        os.fspath(filename),
        free_form,
        in_sequence is None or in_sequence,
        default_keywords.get("target") if target is None else target,
    )


def parse_transformed_fortran(
    source: str,
    free_form: bool = True,
    strict: bool = True,
    pre_transform_code: str | None = None,
    transform_code_context: Mapping[str, Any] | None = None,
    filename: str | os.PathLike[str] = _UNNAMED,
) -> Any:
    """Runs the Python code between `!$loopy begin` and `!$loopy end`, and returns its `RESULT`.

    The code runs after `pre_transform_code`. It sees `lp`, `np`, `SOURCE`, `FILENAME` and the names
    in `transform_code_context`. A source without such code is read as by `parse_fortran`.
    """
    import numpy as np

    filename = os.fspath(filename)
    script = _core.fortran_script(source, filename, free_form)
    if script is None:
        return parse_fortran(source, filename, free_form, strict)
    names = {"lp": warpwright, "np": np, **(transform_code_context or {})}
    names.update(SOURCE=source, FILENAME=filename)
    exec(compile(pre_transform_code or "", "<pre_transform_code>", "exec"), names)
    exec(compile(script, filename, "exec"), names)
    if "RESULT" not in names:
        raise LoopyError(f"the transformation block in {filename} does not set `RESULT`")
    return names["RESULT"]


def c_preprocess(
    source: str,
    defines: Iterable[str] | None = None,
    filename: str | os.PathLike[str] | None = None,
    include_paths: Iterable[str | os.PathLike[str]] | None = None,
) -> str:
    """`source` after the C preprocessor. Each of `defines` is what follows a `#define`."""
    return _core.c_preprocess(
        source,
        os.fspath(filename or _UNNAMED),
        list(defines or ()),
        [os.fspath(path) for path in include_paths or ()],
    )
