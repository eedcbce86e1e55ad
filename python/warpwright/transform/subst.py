"""Making, finding and expanding substitution rules."""

from __future__ import annotations

from warpwright._core import apply_step, one_rule_matching, rules_matching

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import Expression, KernelOrUnit, Match, Names

__all__ = [
    "assignment_to_subst",
    "expand_subst",
    "extract_subst",
    "find_one_rule_matching",
    "find_rules_matching",
]


def extract_subst(
    kernel: KernelOrUnit,
    subst_name: str,
    template: Expression,
    parameters: Names = (),
    within: Match = None,
) -> KernelOrUnit:
    """Makes a rule of `template`, and a use of it of each expression that fits."""
    return apply_step(
        kernel,
        "extract_subst",
        subst_name=subst_name,
        template=template,
        parameters=parameters,
        within=within,
    )


def expand_subst(kernel: KernelOrUnit, within: Match = None) -> KernelOrUnit:
    """Replaces the uses of rules that `within` selects by the rules' bodies."""
    return apply_step(kernel, "expand_subst", within=within)


def assignment_to_subst(
    kernel: KernelOrUnit,
    lhs_name: str,
    extra_arguments: Names = (),
    within: Match = None,
    force_retain_argument: bool = False,
) -> KernelOrUnit:
    """Makes the assignments to a variable rules, `{lhs_name}_subst`, and its reads uses of them.

    A rule takes the variable's indices, then the loops `extra_arguments`. The variable goes once
    nothing reads it, unless it is an argument and `force_retain_argument` is set.
    """
    return apply_step(
        kernel,
        "assignment_to_subst",
        lhs_name=lhs_name,
        extra_arguments=extra_arguments,
        within=within,
        force_retain_argument=force_retain_argument,
    )


def find_rules_matching(kernel: LoopKernel | TranslationUnit, pattern: str) -> list[str]:
    """The names of the rules that fit a glob."""
    return rules_matching(kernel, pattern)


def find_one_rule_matching(program: LoopKernel | TranslationUnit, pattern: str) -> str:
    """The name of the only rule that fits a glob."""
    return one_rule_matching(program, pattern)
