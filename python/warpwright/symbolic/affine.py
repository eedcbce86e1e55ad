"""Expressions to and from islpy's objects."""

from __future__ import annotations

from fractions import Fraction
from functools import reduce
from math import lcm
from typing import Any

from pymbolic import expand
from pymbolic.primitives import If, Variable, flattened_sum

from warpwright import _core
from warpwright.diagnostic import ExpressionNotAffineError
from warpwright.symbolic.mappers import get_dependencies

__all__ = [
    "aff_from_expr",
    "aff_to_expr",
    "basic_set_to_cond_expr",
    "guarded_aff_from_expr",
    "guarded_pwaff_from_expr",
    "is_expression_equal",
    "is_tuple_of_expressions_equal",
    "isl_set_from_expr",
    "pw_aff_to_expr",
    "pwaff_from_expr",
    "qpolynomial_to_expr",
    "set_to_cond_expr",
    "simplify_via_aff",
]


def simplify_via_aff(expr: Any) -> Any:
    """An integer expression with its affine parts in their simplest form."""
    return _core.simplify_index(expr)


def is_expression_equal(a: Any, b: Any) -> bool:
    """Whether two integer expressions are equal once simplified."""
    if a is None or b is None:
        return a is b
    if a == b or simplify_via_aff(a - b) == 0:
        return True
    try:
        return bool(expand(a - b) == 0)
    except (RuntimeError, NotImplementedError, ValueError):  # It is no polynomial.
        return False


def is_tuple_of_expressions_equal(a: Any, b: Any) -> bool:
    """`is_expression_equal` for two shapes."""
    if a is None or b is None:
        return a is b
    a, b = (each if isinstance(each, tuple) else (each,) for each in (a, b))
    return len(a) == len(b) and all(map(is_expression_equal, a, b))


def aff_to_expr(aff: Any) -> Any:
    """The expression of an `islpy.Aff`, rounded down."""
    import islpy as isl

    denominator = aff.get_denominator_val().to_python()
    terms = [(aff.get_constant_val() * denominator).to_python()]
    for kind in (isl.dim_type.in_, isl.dim_type.param, isl.dim_type.div):
        for position in range(aff.dim(kind)):
            if not (factor := (aff.get_coefficient_val(kind, position) * denominator).to_python()):
                continue
            if kind == isl.dim_type.div:
                term = aff_to_expr(aff.get_div(position))
            else:
                term = Variable(aff.get_dim_name(kind, position))
            terms.append(term if factor == 1 else factor * term)
    total = flattened_sum(terms)
    return total if denominator == 1 else total // denominator


def pw_aff_to_expr(pw_aff: Any, int_ok: bool = False) -> Any:
    """The expression of an `islpy.PwAff`. Its last piece holds wherever no other does."""
    if isinstance(pw_aff, int):
        return pw_aff
    *pieces, (_, last) = pw_aff.get_pieces()
    result = aff_to_expr(last)
    for where, aff in reversed(pieces):
        result = If(set_to_cond_expr(where), aff_to_expr(aff), result)
    return result


def qpolynomial_to_expr(qpoly: Any) -> Any:
    """The expression of an `islpy.QPolynomial`, wherever its value is an integer."""
    import islpy as isl

    terms = qpoly.get_terms()
    coefficients = [Fraction(str(term.get_coefficient_val())) for term in terms]
    denominator = lcm(*(coefficient.denominator for coefficient in coefficients))
    space, total = qpoly.get_domain_space(), 0
    for coefficient, term in zip(coefficients, terms, strict=True):
        product: Any = int(coefficient * denominator)
        for kind in (isl.dim_type.param, isl.dim_type.set, isl.dim_type.div):
            for position in range(term.dim(kind)):
                if not (exponent := term.get_exp(kind, position)):
                    continue
                if kind == isl.dim_type.div:
                    factor = aff_to_expr(term.get_div(position).floor())
                else:
                    factor = Variable(space.get_dim_name(kind, position))
                product = product * (factor if exponent == 1 else factor**exponent)
        total = total + product
    return total if denominator == 1 else total // denominator


def set_to_cond_expr(isl_set: Any) -> Any:
    """The condition under which a point lies in an islpy set."""
    return _core.parse_condition(isl_set, not isl_set.get_space().is_params())


basic_set_to_cond_expr = set_to_cond_expr


def aff_from_expr(space: Any, expr: Any) -> Any:
    """The `islpy.Aff` on `space` of an affine expression."""
    import islpy as isl

    parameters, point = _tuples(space, expr)
    value = _affine(_core.affine_text(expr), expr)
    return isl.Aff(f"{parameters} -> {{ {point and point + ' ->'} [({value})] }}")


def pwaff_from_expr(space: Any, expr: Any) -> Any:
    """The `islpy.PwAff` on `space` of an affine expression, or of the `min` or `max` of such."""
    import islpy as isl

    function = getattr(getattr(expr, "function", None), "name", None)
    if function in ("min", "max"):
        return reduce(
            getattr(isl.PwAff, function), (pwaff_from_expr(space, arg) for arg in expr.parameters)
        )
    return isl.PwAff.from_aff(aff_from_expr(space, expr))


guarded_aff_from_expr = aff_from_expr
guarded_pwaff_from_expr = pwaff_from_expr


def isl_set_from_expr(space: Any, expr: Any) -> Any:
    """The `islpy.Set` of the points of `space` at which an affine condition holds."""
    import islpy as isl

    parameters, point = _tuples(space, expr)
    return isl.Set(f"{parameters} -> {{ {point} : {_affine(_core.condition_text(expr), expr)} }}")


def _affine(text: str | None, expr: Any) -> str:
    if text is None:
        raise ExpressionNotAffineError(f"`{expr}` is not affine")
    return text


def _tuples(space: Any, expr: Any) -> tuple[str, str]:
    """The parameters and the dimensions of `space` in isl's syntax. They must cover `expr`."""
    import islpy as isl

    parameters, dimensions = (
        [space.get_dim_name(kind, position) for position in range(space.dim(kind))]
        for kind in (isl.dim_type.param, isl.dim_type.set)
    )
    if unknown := get_dependencies(expr).difference(parameters, dimensions):
        raise ExpressionNotAffineError(f"`{expr}` uses `{min(unknown)}`, which is not in the space")
    return f"[{', '.join(parameters)}]", "" if space.is_params() else f"[{', '.join(dimensions)}]"
