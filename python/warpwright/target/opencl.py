"""OpenCL C."""

from __future__ import annotations

from warpwright.target import refuse_options
from warpwright.target.c import CFamilyTarget


class OpenCLTarget(CFamilyTarget):
    """OpenCL C 1.2. Arrays of `bool` are arrays of bytes."""

    language = "opencl"

    def __init__(self, atomics_flavor: str | None = None, use_int8_for_bool: bool = True) -> None:
        refuse_options(
            self,
            atomics_flavor=atomics_flavor not in (None, "cl1"),
            use_int8_for_bool=not use_int8_for_bool,
        )
