"""CUDA."""

from __future__ import annotations

from warpwright.target.c import CFamilyTarget


class CudaTarget(CFamilyTarget):
    """CUDA C++ that needs no header. Kernels are `extern "C"` unless `extern_c` is false."""

    language = "cuda"
    _fields = ("extern_c",)

    def __init__(self, extern_c: bool = True) -> None:
        self.extern_c = extern_c

    @property
    def linkage(self) -> str:
        """Whether the kernel's name is C's or C++'s."""
        return "c" if self.extern_c else "cpp"
