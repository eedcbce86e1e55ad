"""Expressions to and from pymbolic, and the mappers."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
import pymbolic.primitives as p
import pytest
from numpy.testing import assert_array_equal
from pymbolic import evaluate, var

import warpwright as lp
from warpwright import symbolic
from warpwright.match import parse_stack_match
from warpwright.symbolic import parse

a, b, i = var("a"), var("b"), var("i")


@pytest.mark.parametrize(
    "text",
    [
        "a - b",
        "a - 2*b - 0.5",
        "-a*b*i",
        "a/b//i % 3",
        "a**-b",
        "a << 2 | b & ~i ^ 1",
        "1.5f + 2j",
        "a[i, b[i]].x",
        "a[[i]]",
        "a$hot[i] + f$cold(b)",
        "a if a < b and not b == i or True else b",
        "float32(a)",
        "sum([i, j], a[i, j])",
        "argmax(i, a[i], i)",
        "simul_reduce(max, i, a[i])",
        "f([i]: a[0, i], a[1:3, :])",
        "cse(a + b, total)",
    ],
)
def test_text_and_objects_give_the_same_statement(text: str) -> None:
    assert lp.Assignment("y", parse(text)) == lp.Assignment("y", text)


def test_the_forms_that_pymbolic_uses() -> None:
    assert parse("a - b") == p.Sum((a, p.Product((-1, b))))
    assert parse("a[i] - 1") == p.Sum((p.Subscript(a, (i,)), -1))
    assert parse("sum(i, a[i])") == lp.Reduction("sum", "i", p.Subscript(a, (i,)))
    assert parse("a$hot") == lp.TaggedVariable("a", "hot")
    assert type(parse("0.1f")) is np.float32
    assert str(parse("2*sum(i, float64(a$hot[i]))")) == "2*reduce(sum, [i], float64(a$hot[i]))"


def test_numbers_keep_their_types() -> None:
    values = [np.int8(-3), np.uint64(2**63 + 1), np.float32(0.1), np.complex64(1j), True, 2.5, 7]
    for value in values:
        back = lp.Assignment("y", value).expression
        assert (type(back), back) == (type(value), value)


def test_min_and_max_of_a_loop_are_not_reductions() -> None:
    unit = lp.make_kernel(
        "{[i]: 0<=i<5}", [lp.Assignment("y[i]", p.Min((i, p.Max((1, i - 1, 2)))))]
    )
    assert_array_equal(unit.executor("cpu")()[1][0], [0, 1, 2, 2, 3])


def test_a_long_sum_built_with_plus() -> None:
    total: Any = a
    for term in range(1, 20_000):
        total = p.Sum((total, term))
    flat = lp.Assignment("y", total).expression
    assert len(flat.children) == 20_000 and evaluate(flat, {"a": 1}) == 1 + sum(range(20_000))


def nested(depth: int) -> Any:
    expression: Any = var("x")[i]
    for _ in range(depth):
        expression = var("abs")(expression)
    return expression


def test_too_deep_an_expression_is_refused() -> None:
    with pytest.raises(lp.diagnostic.LimitError, match="nested more than 400 deep"):
        lp.Assignment("y", nested(5000))


def test_the_deepest_expression_compiles_on_a_small_stack() -> None:
    insn, codes = lp.Assignment("y[i]", nested(390)), []

    def compile_it() -> None:
        unit = lp.make_kernel("{[i]: 0<=i<4}", [insn])
        codes.append(lp.generate_code_v2(lp.add_dtypes(unit, {"x": "float32"})).device_code())

    usual = threading.stack_size(64 * 1024)
    try:
        thread = threading.Thread(target=compile_it)
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert "x[i]" in codes[0]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (object(), "expected an expression"),
        (p.Wildcard(), "class `Wildcard`"),
        (2**70, "64 bits"),
        (p.Subscript(a + b, (i,)), "only a name can be subscripted"),
    ],
)
def test_what_is_no_expression_is_refused(value: Any, message: str) -> None:
    with pytest.raises(lp.LoopyError, match=message):
        lp.Assignment("y", value)


def test_mappers_reach_into_our_nodes() -> None:
    expression = parse("sum(i, float32(a[[i]])*b$hot) + f([k]: c[k, n])")

    class Renamer(symbolic.IdentityMapper):
        def map_variable(self, expr: Any) -> Any:
            return var("j") if expr.name == "i" else expr

    class Counter(symbolic.UncachedWalkMapper):
        casts = 0

        def visit(self, expr: Any) -> bool:
            self.casts += isinstance(expr, lp.TypeCast)
            return True

    class Names(symbolic.CombineMapper):
        def combine(self, values: Any) -> Any:
            return frozenset().union(*values)

        def map_variable(self, expr: Any) -> Any:
            return frozenset([expr.name])

    assert Renamer()(expression) == parse("sum(j, float32(a[[j]])*b$hot) + f([k]: c[k, n])")
    counter = Counter()
    counter(expression)
    assert counter.casts == 1
    assert Names()(expression) == set("abcfikn")
    assert {
        name.name for name in symbolic.DependencyMapper(composite_leaves=False)(expression)
    } == set("abcn")
    assert symbolic.get_dependencies(expression) == set("abcn")
    assert symbolic.get_reduction_inames(expression) == {"i"}


def test_islpy_expressions() -> None:
    isl = pytest.importorskip("islpy")
    space = isl.Set("[n] -> {[i]}").space
    expression = (i + 3) // 4 - 2 * var("n")
    back = symbolic.aff_to_expr(symbolic.aff_from_expr(space, expression))
    assert all(evaluate(back - expression, {"i": value, "n": 3}) == 0 for value in range(-5, 9))
    largest = symbolic.pw_aff_to_expr(isl.PwAff("[n] -> {[(max(n, 3))]}"))
    assert [evaluate(largest, {"n": n}) for n in (1, 7)] == [3, 7]
    assert symbolic.isl_set_from_expr(space, parse("0 <= i < n")) == isl.Set("[n] -> {[i]: 0<=i<n}")
    ((_, count),) = isl.PwQPolynomial("[n] -> { [i] -> 1/2*n^2 + 1/2*n + floor(i/3) }").get_pieces()
    assert evaluate(symbolic.qpolynomial_to_expr(count), {"n": 4, "i": 7}) == 12
    assert symbolic.is_expression_equal(2 * (i + 1) - i, i + 2)
    with pytest.raises(lp.diagnostic.ExpressionNotAffineError):
        symbolic.aff_from_expr(space, i * i)


def test_an_expression_that_doubles_at_each_level_is_refused() -> None:
    shared: Any = p.Call(a, (1,) * 1000)
    for _ in range(60):
        shared = p.Quotient(shared, shared)
    with pytest.raises(lp.diagnostic.LimitError, match="more than 5000000 nodes"):
        lp.Assignment("y", shared)


def with_rules() -> Any:
    body = """
        scale := a
        term(p) := scale*x[p]
        y[i] = term(i) {id=first}
        z[i] = term$late(3 - i) + a {id=second}
    """
    data = [lp.ValueArg("a, b", np.float64), ...]
    return lp.make_kernel("{[i]: 0 <= i < 4}", body, data).default_entrypoint


def context_of(knl: Any) -> symbolic.SubstitutionRuleMappingContext:
    return symbolic.SubstitutionRuleMappingContext(knl.substitutions, knl.get_var_name_generator())


@pytest.mark.parametrize(
    ("within", "rules", "expected"),
    [(None, 2, (5, 10)), ("id:first", 4, (5, 4)), ("... > tag:late", 4, (2, 7))],
)
def test_a_substitution_copies_the_rules_that_it_must(
    within: str | None, rules: int, expected: tuple[int, int]
) -> None:
    knl = with_rules()
    context = context_of(knl)
    mapper = symbolic.RuleAwareSubstitutionMapper(context, {a: b}.get, parse_stack_match(within))
    knl = context.finish_kernel(mapper.map_kernel(knl))
    assert len(knl.substitutions) == rules
    assert {"scale", "term"} <= knl.substitutions.keys()
    _, (y, z) = lp.make_program(knl)(x=np.ones(4), a=2.0, b=5.0)
    assert (y[0], z[0]) == expected


def test_a_mapper_sees_indices_in_the_terms_of_the_statement() -> None:
    seen = []

    class Indices(symbolic.RuleAwareIdentityMapper):
        def map_subscript(self, expr: Any, /, *args: Any, **kwargs: Any) -> Any:
            if expr.aggregate.name == "x":
                seen.append((args[0].insn_id, args[0].apply_arg_context(expr)))
            return super().map_subscript(expr, *args, **kwargs)

    knl = with_rules()
    context = context_of(knl)
    assert context.finish_kernel(Indices(context).map_kernel(knl)) == knl
    assert seen == [("first", parse("x[i]")), ("second", parse("x[3 - i]"))]


def test_a_replacement_is_not_hidden_by_a_parameter() -> None:
    knl = with_rules()
    mapper = symbolic.RuleAwareSubstitutionMapper(
        context_of(knl), {a: var("p")}.get, lambda *_: True
    )
    with pytest.raises(lp.LoopyError, match="hides it"):
        mapper.map_kernel(knl)


def test_rules_expand_in_one_expression() -> None:
    expand = symbolic.SubstitutionRuleExpander(with_rules().substitutions)
    assert expand(parse("1 + term(2)")) == parse("1 + a*x[2]")
