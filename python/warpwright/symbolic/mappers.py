"""pymbolic's mappers, taught our nodes. Users subclass them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pymbolic.mapper as base
from pymbolic.mapper.dependency import CachedDependencyMapper
from pymbolic.mapper.flattener import FlattenMapper as BaseFlattenMapper
from pymbolic.mapper.stringifier import StringifyMapper as BaseStringifyMapper
from pymbolic.mapper.substitutor import CachedSubstitutionMapper
from pymbolic.primitives import Variable

from warpwright import _core
from warpwright.symbolic.nodes import Reduction

__all__ = [
    "CombineMapper",
    "DependencyMapper",
    "FlattenMapper",
    "IdentityMapper",
    "IdentityMapperMixin",
    "StringifyMapper",
    "SubstitutionMapper",
    "UncachedIdentityMapper",
    "UncachedWalkMapper",
    "WalkMapper",
    "flatten",
    "get_dependencies",
    "get_reduction_inames",
]

#: The fields of each of our nodes that hold expressions, by `mapper_method`.
_CHILDREN = {
    "map_reduction": ("expr",),
    "map_linear_subscript": ("aggregate", "index"),
    "map_type_cast": ("child",),
    "map_sub_array_ref": ("swept_inames", "subscript"),
    "map_resolved_function": ("function",),
}


class _Mixin:
    """Sends each of our nodes to `_map_node`, and a tagged name to `map_variable`."""

    rec: Any
    map_variable: Any

    def __class_getitem__(cls, _parameters: object) -> type:
        return cls

    def _map_node(self, expr: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def _map_children(self, expr: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        fields = _CHILDREN[expr.mapper_method]
        return {name: self.rec(getattr(expr, name), *args, **kwargs) for name in fields}

    def map_tagged_variable(self, expr: Any, *args: Any, **kwargs: Any) -> Any:
        return self.map_variable(expr, *args, **kwargs)

    def map_reduction(self, expr: Any, *args: Any, **kwargs: Any) -> Any:
        return self._map_node(expr, *args, **kwargs)

    map_linear_subscript = map_type_cast = map_sub_array_ref = map_resolved_function = map_reduction


class IdentityMapperMixin(_Mixin):
    """Rebuilds our nodes from their mapped children. A reduction's loops are mapped as
    variables.
    """

    def _map_node(self, expr: Any, *args: Any, **kwargs: Any) -> Any:
        children = self._map_children(expr, *args, **kwargs)
        if isinstance(expr, Reduction):
            loops = [self.rec(Variable(name), *args, **kwargs) for name in expr.inames]
            if not all(isinstance(loop, Variable) for loop in loops):
                raise ValueError(f"the loops of `{expr}` can be renamed, but not replaced")
            children["inames"] = tuple(loop.name for loop in loops)
        return replace(expr, **children)


class _WalkMixin(_Mixin):
    visit: Any
    post_visit: Any

    def _map_node(self, expr: Any, *args: Any, **kwargs: Any) -> None:
        if self.visit(expr, *args, **kwargs):
            self._map_children(expr, *args, **kwargs)
            self.post_visit(expr, *args, **kwargs)


class _CombineMixin(_Mixin):
    combine: Any

    def _map_node(self, expr: Any, *args: Any, **kwargs: Any) -> Any:
        return self.combine(list(self._map_children(expr, *args, **kwargs).values()))


class IdentityMapper(IdentityMapperMixin, base.CachedIdentityMapper[...]):
    """Rebuilds an expression, and maps equal parts only once."""


class UncachedIdentityMapper(IdentityMapperMixin, base.IdentityMapper[...]):
    """Rebuilds an expression."""


class SubstitutionMapper(IdentityMapperMixin, CachedSubstitutionMapper):
    """Replaces the variables, subscripts and members for which a function gives a replacement."""


class FlattenMapper(IdentityMapperMixin, BaseFlattenMapper):
    """Merges nested sums and products."""


class WalkMapper(_WalkMixin, base.CachedWalkMapper[...]):
    """Visits each distinct part of an expression."""


class UncachedWalkMapper(_WalkMixin, base.WalkMapper[...]):
    """Visits each part of an expression."""


class CombineMapper(_CombineMixin, base.CachedCombineMapper[Any, ...]):
    """Folds an expression with `combine`."""


class DependencyMapper(_CombineMixin, CachedDependencyMapper[...]):
    """Collects the variables that an expression reads, leaving out functions and its own loops."""

    def map_call(self, expr: Any, *args: Any, **kwargs: Any) -> Any:
        """What the arguments depend on. The function's name is no variable."""
        return self.combine([self.rec(parameter, *args, **kwargs) for parameter in expr.parameters])

    def map_reduction(self, expr: Any, *args: Any, **kwargs: Any) -> Any:
        """What the terms depend on, but for the reduced loops."""
        return self.rec(expr.expr, *args, **kwargs) - set(map(Variable, expr.inames))

    def map_sub_array_ref(self, expr: Any, *args: Any, **kwargs: Any) -> Any:
        """What the subscript depends on, but for the swept loops."""
        return self.rec(expr.subscript, *args, **kwargs) - set(expr.swept_inames)


class StringifyMapper(_Mixin, BaseStringifyMapper[...]):
    """Prints our nodes as the kernel language does."""

    def _map_node(self, expr: Any, *args: Any, **kwargs: Any) -> str:
        return _core.expression_text(expr)

    map_tagged_variable = _map_node


def flatten(expr: Any) -> Any:
    """`expr` with nested sums and products merged."""
    return FlattenMapper()(expr)


def get_dependencies(expr: Any) -> frozenset[str]:
    """The variables and loops that an expression, or a tuple of them, reads."""
    return _core.expression_names(expr if isinstance(expr, tuple | list) else [expr])[0]


def get_reduction_inames(expr: Any) -> frozenset[str]:
    """The loops that an expression reduces over."""
    return _core.expression_names([expr])[1]
