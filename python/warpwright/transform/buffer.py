"""Working on a copy of part of an array."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from warpwright.kernel.data import AddressSpace
    from warpwright.typing import Expression, KernelOrUnit, Match, Names

__all__ = ["buffer_array"]


def buffer_array(
    program: KernelOrUnit,
    var_name: str,
    buffer_inames: Names,
    init_expression: Expression = None,
    store_expression: Expression = None,
    within: Match = None,
    default_tag: Any = "l.auto",
    temporary_scope: AddressSpace | str | None = None,
    fetch_bounding_box: bool = False,
) -> KernelOrUnit:
    """Redirects the accesses that `buffer_inames` sweep to `{array}_buf`, and writes that back.

    `init_expression` gives the buffer's first values in terms of `base`, the array's element.
    `store_expression` gives what is written back in terms of `base` and `buffer`, or is False
    if nothing is.
    """
    return apply_step(
        program,
        "buffer_array",
        var_name=var_name,
        buffer_inames=buffer_inames,
        init_expression=init_expression,
        store_expression=store_expression,
        within=within,
        default_tag=() if default_tag is None else default_tag,
        temporary_scope=temporary_scope,
        fetch_bounding_box=fetch_bounding_box,
    )
