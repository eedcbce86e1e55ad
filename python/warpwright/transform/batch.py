"""Running a kernel on a batch of inputs."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.typing import KernelOrUnit, Names

__all__ = ["to_batched"]


def to_batched(
    kernel: KernelOrUnit,
    nbatches: int | str,
    batch_varying_args: Names,
    batch_iname_prefix: str = "ibatch",
    sequential: bool = False,
) -> KernelOrUnit:
    """Puts the kernel in a loop over `nbatches`, for which `batch_varying_args` get an axis.

    Unless the loop is `sequential`, temporaries that are not private get that axis too.
    """
    return apply_step(
        kernel,
        "to_batched",
        nbatches=nbatches,
        batch_varying_args=batch_varying_args,
        batch_iname_prefix=batch_iname_prefix,
        sequential=sequential,
    )
