"""ISPC."""

from __future__ import annotations

from warpwright.target import refuse_options
from warpwright.target.c import CFamilyTarget


class ISPCTarget(CFamilyTarget):
    """ISPC: groups are tasks. With `occa_mode`, the exported function is called as OCCA does."""

    language = "ispc"
    _fields = ("occa_mode",)

    def __init__(self, occa_mode: bool = False, fortran_abi: bool = False) -> None:
        refuse_options(self, fortran_abi=fortran_abi)
        self.occa_mode = occa_mode

    @property
    def linkage(self) -> str:
        """How other code calls the kernel: as OCCA or as C."""
        return "occa" if self.occa_mode else "c"
