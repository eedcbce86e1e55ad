"""CUDA."""

from __future__ import annotations

from warpwright.target import refuse_options
from warpwright.target.c import CFamilyTarget


class CudaTarget(CFamilyTarget):
    """CUDA C++ that needs no header. Kernels are `extern "C"`."""

    language = "cuda"

    def __init__(self, extern_c: bool = True) -> None:
        refuse_options(self, extern_c=not extern_c)
