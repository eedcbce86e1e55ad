"""A kernel's dependencies, drawn by Graphviz."""

from __future__ import annotations

from warpwright import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit

__all__ = ['get_dot_dependency_graph', 'show_dependency_graph']


def get_dot_dependency_graph(kernel: LoopKernel | TranslationUnit, callables_table: object = None, iname_cluster: bool = True, use_insn_id: bool = False) -> str:
    """The dependencies in the `dot` language, with a box for each loop if `iname_cluster`.

    Nodes show their statements, or their ids with `use_insn_id`. Nothing is needed of
    `callables_table`.
    """
    return _core.dependency_graph(kernel, iname_cluster, use_insn_id)


def show_dependency_graph(*args: Any, output_to: str | None = None, **kwargs: Any) -> Any:
    """Shows `get_dot_dependency_graph` of these arguments, with `pytools.graphviz.show_dot`."""
    from pytools.graphviz import show_dot

    return show_dot(get_dot_dependency_graph(*args, **kwargs), output_to=output_to)
