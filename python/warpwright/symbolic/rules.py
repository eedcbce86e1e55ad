"""Mappers that follow the uses of substitution rules, for users' own transformations."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pymbolic.primitives import Call, Variable

from warpwright import _core
from warpwright.diagnostic import LoopyError
from warpwright.kernel import LoopKernel
from warpwright.kernel.data import SubstitutionRule
from warpwright.symbolic.mappers import IdentityMapper, SubstitutionMapper, get_dependencies
from warpwright.symbolic.nodes import TaggedVariable

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    Within = Callable[[Any, Any, Any], bool]

__all__ = [
    "ExpansionState",
    "RuleAwareIdentityMapper",
    "RuleAwareSubstitutionMapper",
    "SubstitutionRuleExpander",
    "SubstitutionRuleMappingContext",
]


@dataclass(frozen=True, eq=False)
class ExpansionState:
    """The place of an expression: its statement, and the uses of rules that lead to it."""

    kernel: LoopKernel
    instruction: Any
    #: A rule's name and the tags on its use, for each use, outermost first.
    stack: tuple[tuple[str, Any], ...]
    #: The arguments of those uses by parameter, in the statement's terms.
    arg_context: Mapping[str, Any]

    @property
    def insn_id(self) -> Any:
        """The statement's id."""
        return self.instruction.id

    def copy(self, **changes: Any) -> ExpansionState:
        """A copy with the given fields changed."""
        return replace(self, **changes)

    def apply_arg_context(self, expr: Any) -> Any:
        """`expr` with the parameters of the rules around it replaced by their arguments."""
        return _substituted(expr, self.arg_context)


class SubstitutionRuleMappingContext:
    """Collects the copies that a rule needs when its uses are mapped in different ways."""

    def __init__(
        self,
        old_subst_rules: Mapping[str, SubstitutionRule],
        make_unique_var_name: Callable[[str], str],
    ) -> None:
        self.old_subst_rules, self.make_unique_var_name = old_subst_rules, make_unique_var_name
        self._parameters = {name for rule in old_subst_rules.values() for name in rule.arguments}
        self._names: dict[tuple[str, SubstitutionRule], str] = {
            (name, rule): name for name, rule in old_subst_rules.items()
        }

    def register_subst_rule(self, original_name: str, args: Sequence[str], body: Any) -> str:
        """The name under which a use finds this version of a rule."""
        tags = getattr(self.old_subst_rules.get(original_name), "tags", None)
        key = original_name, SubstitutionRule(original_name, args, body, tags)
        while key not in self._names:
            if (name := self.make_unique_var_name(original_name)) not in self._parameters:
                self._names[key] = name
        return self._names[key]

    def finish_kernel(self, kernel: LoopKernel) -> LoopKernel:
        """The kernel with the copies that it uses. The first replaces an original now unused."""
        rules, copies = dict(kernel.substitutions), []
        for (original, rule), name in self._names.items():
            if name not in self.old_subst_rules:
                rules[name] = rule.copy(name=name)
                copies += [(original, name)] if original in self.old_subst_rules else []
        return _core.settle_rule_copies(kernel.copy(substitutions=rules), copies)


class RuleAwareIdentityMapper(IdentityMapper):
    """Maps the body of a rule at each use. Its methods take an `ExpansionState` too."""

    def __init__(self, rule_mapping_context: SubstitutionRuleMappingContext) -> None:
        super().__init__()
        self.rule_mapping_context = rule_mapping_context

    def __call__(self, expr: Any, kernel: LoopKernel, insn: Any) -> Any:
        """Maps an expression of the statement `insn`."""
        return self.rec(expr, ExpansionState(kernel, insn, (), {}))

    def map_variable(self, expr: Any, expn_state: ExpansionState, *args: Any, **kwargs: Any) -> Any:
        """Sends the name of a rule to `map_subst_rule`, and leaves any other alone."""
        if not self._is_rule(expr, expn_state):
            return expr
        tags = getattr(expr, "tags", None)
        return self.map_subst_rule(expr.name, tags, (), expn_state, *args, **kwargs)

    def map_call(self, expr: Any, expn_state: ExpansionState, *args: Any, **kwargs: Any) -> Any:
        """Sends a use of a rule to `map_subst_rule`, and maps the parts of any other call."""
        if not self._is_rule(expr.function, expn_state):
            return super().map_call(expr, expn_state, *args, **kwargs)
        name, tags = expr.function.name, getattr(expr.function, "tags", None)
        return self.map_subst_rule(name, tags, expr.parameters, expn_state, *args, **kwargs)

    def map_subst_rule(
        self,
        name: str,
        tags: Any,
        arguments: Sequence[Any],
        expn_state: ExpansionState,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Maps the arguments and the body of one use, and returns a use of the resulting rule."""
        if any(name == outer for outer, _ in expn_state.stack):
            raise LoopyError(f"the rule `{name}` is defined in terms of itself")
        rule = self.rule_mapping_context.old_subst_rules[name]
        mapped = tuple(self.rec(argument, expn_state, *args, **kwargs) for argument in arguments)
        inside = expn_state.copy(
            stack=(*expn_state.stack, (name, tags)),
            arg_context=self.make_new_arg_context(
                name, rule.arguments, mapped, expn_state.arg_context
            ),
        )
        body = self.rec(rule.expression, inside, *args, **kwargs)
        name = self.rule_mapping_context.register_subst_rule(name, rule.arguments, body)
        used = TaggedVariable(name, tags) if tags else Variable(name)
        return Call(used, mapped) if mapped else used

    @staticmethod
    def make_new_arg_context(
        rule_name: str,
        arg_names: Sequence[str],
        arguments: Sequence[Any],
        arg_context: Mapping[str, Any],
    ) -> dict[str, Any]:
        """`arg_context` with the parameters of one more use."""
        if len(arg_names) != len(arguments):
            raise LoopyError(
                f"the rule `{rule_name}` takes {len(arg_names)} arguments, "
                f"but is given {len(arguments)}"
            )
        values = (_substituted(argument, arg_context) for argument in arguments)
        return {**arg_context, **dict(zip(arg_names, values, strict=True))}

    def map_instruction(self, kernel: LoopKernel, insn: Any) -> Any:
        """Sees each statement after its expressions were mapped, and may replace it."""
        return insn

    def map_kernel(
        self,
        kernel: LoopKernel,
        within: Within | None = None,
        map_args: bool = True,
        map_tvs: bool = True,
    ) -> LoopKernel:
        """Maps the statements that `within` may reach, and the shapes and strides of variables.

        Pass the result to the context's `finish_kernel`.
        """

        def statement(insn: Any) -> Any:
            if within is not None and not kernel.substitutions and not within(kernel, insn, ()):
                return insn
            mapped = insn.with_transformed_expressions(lambda expr: self(expr, kernel, insn))
            return self.map_instruction(kernel, mapped)

        def variable(old: Any, is_wanted: bool) -> Any:
            if not is_wanted or not hasattr(old, "map_exprs"):
                return old
            return old.map_exprs(lambda expr: self(expr, kernel, None))

        return kernel.copy(
            instructions=[statement(insn) for insn in kernel.instructions],
            args=[variable(arg, map_args) for arg in kernel.args],
            temporary_variables={
                name: variable(old, map_tvs) for name, old in kernel.temporary_variables.items()
            },
        )

    def _is_rule(self, expr: Any, place: ExpansionState) -> bool:
        rules = self.rule_mapping_context.old_subst_rules
        return (
            isinstance(expr, Variable) and expr.name in rules and expr.name not in place.arg_context
        )


class RuleAwareSubstitutionMapper(RuleAwareIdentityMapper):
    """Replaces the variables for which `subst_func` gives a replacement, where `within` selects."""

    def __init__(
        self,
        rule_mapping_context: SubstitutionRuleMappingContext,
        subst_func: Callable[[Any], Any],
        within: Within,
    ) -> None:
        super().__init__(rule_mapping_context)
        self.subst_func, self._within = subst_func, within

    def within(self, kernel: LoopKernel, instruction: Any, stack: Any) -> bool:
        """Whether the place is selected. Shapes and strides, which have no statement, are."""
        return instruction is None or self._within(kernel, instruction, stack)

    def map_variable(self, expr: Any, expn_state: ExpansionState, *args: Any, **kwargs: Any) -> Any:
        """The replacement of a selected variable. The parameters of rules stay."""
        place, hidden = expn_state, expn_state.arg_context
        is_open = expr.name not in hidden and self.within(
            place.kernel, place.instruction, place.stack
        )
        if not is_open or (new := self.subst_func(expr)) is None:
            return super().map_variable(expr, place, *args, **kwargs)
        for name in sorted(get_dependencies(new) & hidden.keys()) if hidden else ():
            if hidden[name] != Variable(name):
                raise LoopyError(f"`{name}` is needed in a rule, but a parameter hides it")
        return new


class SubstitutionRuleExpander:
    """Replaces each use of one of `rules` in an expression by the rule's body."""

    def __init__(self, rules: Mapping[str, SubstitutionRule]) -> None:
        self.rules = rules
        self._holder = _core.new_record(LoopKernel, "kernel", substitutions=rules)

    def __call__(self, expr: Any) -> Any:
        """The expression without uses of the rules."""
        return _core.expand_rules(self._holder, expr) if self.rules else expr


def _substituted(expr: Any, values: Mapping[str, Any]) -> Any:
    def value_of(part: Any) -> Any:
        return values.get(part.name) if isinstance(part, Variable) else None

    return SubstitutionMapper(value_of)(expr) if values else expr
