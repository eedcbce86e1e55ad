"""Differentiating a kernel."""

from __future__ import annotations

from warpwright._core import apply_step, derivative_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from warpwright.typing import KernelOrUnit, Names

__all__ = ["diff_kernel"]


def diff_kernel(
    kernel: KernelOrUnit,
    diff_outputs: Names,
    by: str,
    diff_iname_prefix: str = "diff_i",
    batch_axes_in_by: Iterable[int] = frozenset(),
    copy_outputs: Names = frozenset(),
) -> tuple[KernelOrUnit, str | dict[str, str]]:
    """A kernel for the derivatives of `diff_outputs` by the argument `by`, and their names.

    The derivative of `z` is `z_d{by}`, with the axes of `z` and then those of `by`. The names come
    as a dict by output, or as one text if `diff_outputs` is the name of one output. Along
    `batch_axes_in_by`, each output must depend on one element of `by`; those axes are left out.
    The outputs in `copy_outputs` are computed too.
    """
    derivative = apply_step(
        kernel,
        "diff_kernel",
        diff_outputs=diff_outputs,
        by=by,
        diff_iname_prefix=diff_iname_prefix,
        batch_axes_in_by=batch_axes_in_by,
        copy_outputs=copy_outputs,
    )
    names = derivative_names(kernel, diff_outputs, by)
    return derivative, names.get(diff_outputs, names) if isinstance(diff_outputs, str) else names
