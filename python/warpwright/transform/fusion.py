"""Fusing kernels."""

from __future__ import annotations

from warpwright import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit

__all__ = ["fuse_kernels"]


def fuse_kernels(
    kernels: Iterable[LoopKernel | TranslationUnit],
    suffixes: Sequence[str] | None = None,
    data_flow: Iterable[tuple[str, int, int]] | None = None,
) -> TranslationUnit:
    """One kernel that does the work of all, and shares the loops and arguments that they name
    alike.

    `suffixes` mark temporaries whose names clash. An entry `(name, i, j)` in `data_flow` makes the
    users of `name` in kernel `j` depend on its writers in kernel `i`.
    """
    flows = [(name, source, sink) for name, source, sink in data_flow or ()]
    return _core.fuse_kernels(list(kernels), suffixes or None, flows)
