"""The bounds of loops as islpy's piecewise expressions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import islpy as isl

from warpwright.symbolic import pwaff_from_expr

if TYPE_CHECKING:
    from warpwright.kernel import LoopKernel


class InameBounds(NamedTuple):
    """A loop's least and greatest value, and how many values lie from the one to the other."""

    lower_bound_pw_aff: isl.PwAff
    upper_bound_pw_aff: isl.PwAff
    size: isl.PwAff


def iname_bounds(kernel: LoopKernel, iname: str, constants_only: bool) -> InameBounds:
    """The bounds of `iname` over its whole domain: in terms of parameters, or else constants."""
    domain = kernel.get_inames_domain([iname])
    points = isl.Set(str(domain)).intersect_params(isl.Set(str(kernel.assumptions)))
    if constants_only:
        points = points.eliminate(isl.dim_type.param, 0, points.dim(isl.dim_type.param))
    position = points.find_dim_by_name(isl.dim_type.set, iname)
    lower, upper = points.dim_min(position).coalesce(), points.dim_max(position).coalesce()
    return InameBounds(lower, upper, upper - lower + 1)


def as_pw_affs(kernel: LoopKernel, sizes: Any) -> Any:
    """Converts a tuple or a dictionary of expressions in the kernel's parameters."""
    space = isl.Space.create_from_names(
        kernel.isl_context, set=[], params=sorted(kernel.all_params())
    )
    if isinstance(sizes, dict):
        return {axis: pwaff_from_expr(space.params(), size) for axis, size in sizes.items()}
    return tuple(pwaff_from_expr(space.params(), size) for size in sizes)
