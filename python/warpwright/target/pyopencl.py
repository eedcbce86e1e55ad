"""OpenCL C, run on pyopencl's queues."""

from __future__ import annotations

from warpwright.target import refuse_options
from warpwright.target.opencl import OpenCLTarget


class PyOpenCLTarget(OpenCLTarget):
    """OpenCL C. The same code serves every device, so `device` is only kept.

    A kernel whose arguments take more than `limit_arg_size_nbytes` is refused.
    """

    _fields = ("limit_arg_size_nbytes",)

    def __init__(
        self,
        device: object = None,
        *,
        atomics_flavor: str | None = None,
        use_int8_for_bool: bool = True,
        limit_arg_size_nbytes: int | None = None,
        pointer_size_nbytes: int | None = None,
    ) -> None:
        super().__init__(atomics_flavor, use_int8_for_bool)
        refuse_options(self, pointer_size_nbytes=pointer_size_nbytes not in (None, 8))
        self.device, self.limit_arg_size_nbytes = device, limit_arg_size_nbytes

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "device": None}
