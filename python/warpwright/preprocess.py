"""Making a kernel ready to be linearized."""

from __future__ import annotations

from warpwright import _core
from warpwright._core import infer_unknown_types as infer_unknown_types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.typing import KernelOrUnit


def preprocess_program(t_unit: KernelOrUnit) -> KernelOrUnit:
    """Infers types, and leaves no rules, reductions, callees or automatic choices."""
    return _core.preprocess(t_unit)


preprocess_kernel = preprocess_program


def infer_arg_descr(t_unit: KernelOrUnit) -> KernelOrUnit:
    """`t_unit` itself: a callee is inlined at each call, where it takes the caller's layout."""
    return t_unit
