"""Questions about a kernel's global barriers and sub-kernels, and its dependency graph."""

from __future__ import annotations

from warpwright import _core
from warpwright.transform.settings import add_and_infer_dtypes as add_and_infer_dtypes
from warpwright.transform.settings import add_dtypes as add_dtypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from warpwright.kernel import LoopKernel


def get_global_barrier_order(kernel: LoopKernel) -> tuple[str, ...]:
    """The ids of the global barriers, which dependencies must put in one order."""
    return _core.global_barrier_order(kernel)


def kernel_has_global_barriers(kernel: LoopKernel) -> bool:
    """Whether some statement is a global barrier."""
    return any(
        getattr(insn, "synchronization_kind", None) == "global" for insn in kernel.instructions
    )


def find_most_recent_global_barrier(kernel: LoopKernel, insn_id: str) -> str | None:
    """The last global barrier that a statement depends on, directly or not."""
    return _core.latest_global_barrier(kernel, insn_id)


def get_subkernel_to_insn_id_map(kernel: LoopKernel) -> dict[str, frozenset[str]]:
    """The statements of each sub-kernel of a linearized kernel."""
    return _core.subkernels(kernel)


def get_subkernels(kernel: LoopKernel) -> tuple[str, ...]:
    """The names of the sub-kernels of a linearized kernel, in order."""
    return tuple(get_subkernel_to_insn_id_map(kernel))


def get_arguments_with_incomplete_dtype(kernel: LoopKernel) -> list[str]:
    """The arguments that have no type yet."""
    return [arg.name for arg in kernel.args if arg.dtype is None]


def get_dot_dependency_graph(
    kernel: LoopKernel,
    callables_table: object = None,
    iname_cluster: bool = True,
    use_insn_id: bool = False,
) -> str:
    """The dependencies in the `dot` language, with a box for each loop if `iname_cluster`.

    Nodes show their statements, or their ids with `use_insn_id`. Nothing is needed of
    `callables_table`.
    """
    return _core.dependency_graph(kernel, iname_cluster, use_insn_id)


def show_dependency_graph(*args: Any, output_to: str | None = None, **kwargs: Any) -> Any:
    """Draws `get_dot_dependency_graph` with Graphviz, as pytools' `show_dot` does for
    `output_to`.
    """
    from pytools.graphviz import show_dot

    return show_dot(get_dot_dependency_graph(*args, **kwargs), output_to)
