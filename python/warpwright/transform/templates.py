"""Kernels made from a short description."""

from __future__ import annotations

from warpwright import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import Names

__all__ = ["make_copy_kernel", "make_einsum"]


def make_einsum(spec: str, arg_names: Names, **knl_creation_kwargs: Any) -> TranslationUnit:
    """The kernel that computes an einsum such as `"ij,jk->ik"` into `out`.

    The length of the index `i` is `Ni`. Other keywords go to `make_kernel`.
    """
    from warpwright.kernel.creation import make_kernel

    name, domain, body = _core.einsum_texts(spec, arg_names)
    return make_kernel(domain, body, **{"name": name, **knl_creation_kwargs})


def make_copy_kernel(new_dim_tags: Any, old_dim_tags: Any = None) -> TranslationUnit:
    """The kernel that copies `input`, by default in C order, to `output` in another layout."""
    return _core.copy_kernel(_text(new_dim_tags), old_dim_tags and _text(old_dim_tags))


def _text(tags: Any) -> str:
    return tags if isinstance(tags, str) else ",".join(map(str, tags))
