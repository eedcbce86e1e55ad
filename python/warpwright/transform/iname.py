"""Transformations of loops."""

from __future__ import annotations

from warpwright import _core
from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from warpwright.kernel import LoopKernel
    from warpwright.match import MatchExpressionBase
    from warpwright.translation_unit import TranslationUnit
    from warpwright.typing import Expression, KernelOrUnit, Match, Names

__all__ = [
    "add_inames_for_unused_hw_axes",
    "add_inames_to_insn",
    "affine_map_inames",
    "chunk_iname",
    "duplicate_inames",
    "find_unused_axis_tag",
    "get_iname_duplication_options",
    "has_schedulable_iname_nesting",
    "join_inames",
    "make_reduction_inames_unique",
    "map_domain",
    "prioritize_loops",
    "remove_inames_from_insn",
    "remove_predicates_from_insn",
    "remove_unused_inames",
    "rename_iname",
    "rename_inames",
    "set_loop_priority",
    "split_iname",
    "split_reduction_inward",
    "split_reduction_outward",
    "tag_inames",
    "untag_inames",
]


def split_iname(
    kernel: KernelOrUnit,
    split_iname: str,
    inner_length: int,
    *,
    outer_iname: str | None = None,
    inner_iname: str | None = None,
    outer_tag: Any = None,
    inner_tag: Any = None,
    slabs: tuple[int, int] = (0, 0),
    do_tagged_check: bool = True,
    within: Match = None,
) -> KernelOrUnit:
    """Replaces a loop by `inner + inner_length*outer`, with `0 <= inner < inner_length`.

    The new loops are called `NAME_outer` and `NAME_inner` unless named. `slabs=(a, b)` gives the
    first `a` and the last `b` outer iterations code of their own, so that the rest needs no guards.
    A tagged loop is refused unless `do_tagged_check` is false.
    """
    return apply_step(
        kernel,
        "split_iname",
        split_iname=split_iname,
        inner_length=inner_length,
        outer_iname=outer_iname,
        inner_iname=inner_iname,
        outer_tag=outer_tag,
        inner_tag=inner_tag,
        slabs=slabs,
        do_tagged_check=do_tagged_check,
        within=within,
    )


def chunk_iname(
    kernel: KernelOrUnit,
    split_iname: str,
    num_chunks: int,
    outer_iname: str | None = None,
    inner_iname: str | None = None,
    outer_tag: Any = None,
    inner_tag: Any = None,
    slabs: tuple[int, int] = (0, 0),
    do_tagged_check: bool = True,
    within: Match = None,
) -> KernelOrUnit:
    """Cuts a loop into `num_chunks` runs of consecutive iterations, the longer ones first.

    The other options are those of `split_iname`.
    """
    return apply_step(
        kernel,
        "chunk_iname",
        split_iname=split_iname,
        num_chunks=num_chunks,
        outer_iname=outer_iname,
        inner_iname=inner_iname,
        outer_tag=outer_tag,
        inner_tag=inner_tag,
        slabs=slabs,
        do_tagged_check=do_tagged_check,
        within=within,
    )


def join_inames(
    kernel: KernelOrUnit,
    inames: Names,
    new_iname: str | None = None,
    tag: Any = None,
    within: Match = None,
) -> KernelOrUnit:
    """Replaces loops by one. The last of them varies fastest.

    All but the first need a constant bound on their length.
    """
    return apply_step(
        kernel, "join_inames", inames=inames, new_iname=new_iname, tag=tag, within=within
    )


def tag_inames(
    kernel: KernelOrUnit, iname_to_tag: Any, force: bool = False, ignore_nonexistent: bool = False
) -> KernelOrUnit:
    """Says how loops run, or attaches tag objects to them.

    `iname_to_tag` is a mapping, a list of pairs or a text such as `"i:g.0, j:l.0"`; its names may
    be globs. A second way to run one loop is refused, unless `force` lets it replace the first.
    """
    return apply_step(
        kernel,
        "tag_inames",
        iname_to_tag=iname_to_tag,
        force=force,
        ignore_nonexistent=ignore_nonexistent,
    )


def untag_inames(kernel: KernelOrUnit, iname_to_untag: str, tag_type: Any) -> KernelOrUnit:
    """Removes from a loop its tags of the class `tag_type`."""
    return _core.untag_by_class(kernel, iname_to_untag, tag_type)


def prioritize_loops(kernel: KernelOrUnit, loop_priority: Names) -> KernelOrUnit:
    """Asks for loops to nest in this order, outermost first, beside what was asked before."""
    return apply_step(kernel, "prioritize_loops", loop_priority=loop_priority)


def set_loop_priority(kernel: KernelOrUnit, loop_priority: Names) -> KernelOrUnit:
    """Asks for loops to nest in this order, in place of what was asked before."""
    return apply_step(kernel, "set_loop_priority", loop_priority=loop_priority)


def duplicate_inames(
    kernel: KernelOrUnit,
    inames: Names,
    within: Match,
    new_inames: str | Iterable[str | None] | None = None,
    suffix: str | None = None,
    tags: Any = None,
) -> KernelOrUnit:
    """Moves what `within` selects to untagged copies of loops.

    A copy without a name in `new_inames` is named after its original, with `suffix`. `tags` goes by
    the old names.
    """
    if new_inames is not None and not isinstance(new_inames, str):
        new_inames = [name or "" for name in new_inames]
    return apply_step(
        kernel,
        "duplicate_inames",
        inames=inames,
        within=within,
        new_inames=new_inames,
        suffix=suffix,
        tags=tags,
    )


def rename_iname(
    kernel: KernelOrUnit,
    old_iname: str,
    new_iname: str,
    existing_ok: bool = False,
    within: Match = None,
    preserve_tags: bool = True,
    raise_on_domain_mismatch: bool | None = None,
) -> KernelOrUnit:
    """Renames a loop. With `existing_ok`, it may fuse with one over the same points."""
    return apply_step(
        kernel,
        "rename_iname",
        old_iname=old_iname,
        new_iname=new_iname,
        existing_ok=existing_ok,
        within=within,
        preserve_tags=preserve_tags,
        raise_on_domain_mismatch=raise_on_domain_mismatch,
    )


def rename_inames(
    kernel: KernelOrUnit,
    old_inames: Names,
    new_iname: str,
    existing_ok: bool = False,
    within: Match = None,
    raise_on_domain_mismatch: bool | None = None,
) -> KernelOrUnit:
    """Fuses loops that run over the same points, under one name."""
    return apply_step(
        kernel,
        "rename_inames",
        old_inames=old_inames,
        new_iname=new_iname,
        existing_ok=existing_ok,
        within=within,
        raise_on_domain_mismatch=raise_on_domain_mismatch,
    )


def affine_map_inames(
    kernel: KernelOrUnit, old_inames: Names, new_inames: Names, equations: Any
) -> KernelOrUnit:
    """Replaces loops by new ones, which equations tie to them one to one.

    An equation is a text such as `"k = i + j"`, or a pair of expressions.
    """
    if not isinstance(equations, str):
        equations = [
            each if isinstance(each, str) else "{} = {}".format(*each) for each in equations
        ]
    return apply_step(
        kernel,
        "affine_map_inames",
        old_inames=old_inames,
        new_inames=new_inames,
        equations=equations,
    )


def map_domain(kernel: KernelOrUnit, transform_map: Any) -> KernelOrUnit:
    """Replaces the loops on the left of a one-to-one isl map by those on its right."""
    return apply_step(kernel, "map_domain", transform_map=transform_map)


def get_used_inames(kernel: LoopKernel | TranslationUnit) -> frozenset[str]:
    """The loops that some statement, reduction or sub-array runs over."""
    return _core.used_loops(kernel)


def remove_unused_inames(kernel: KernelOrUnit, inames: Names | None = None) -> KernelOrUnit:
    """Removes those of `inames`, or of all loops, that nothing runs over."""
    return apply_step(kernel, "remove_unused_inames", inames=inames)


def remove_any_newly_unused_inames(
    transformation_func: Callable[..., LoopKernel],
) -> Callable[..., LoopKernel]:
    """Lets a transformation also remove the loops that it leaves unused."""
    from functools import wraps

    @wraps(transformation_func)
    def tidied(kernel: LoopKernel, *args: Any, **kwargs: Any) -> LoopKernel:
        return remove_unused_inames(
            transformation_func(kernel, *args, **kwargs), get_used_inames(kernel)
        )

    return tidied


def add_inames_to_insn(kernel: KernelOrUnit, inames: Names, insn_match: Match) -> KernelOrUnit:
    """Puts statements in more loops."""
    return apply_step(kernel, "add_inames_to_insn", inames=inames, insn_match=insn_match)


def remove_inames_from_insn(kernel: KernelOrUnit, inames: Names, insn_match: Match) -> KernelOrUnit:
    """Takes statements out of loops that they do not mention."""
    return apply_step(kernel, "remove_inames_from_insn", inames=inames, insn_match=insn_match)


def remove_predicates_from_insn(
    kernel: KernelOrUnit, predicates: Iterable[Expression], insn_match: Match
) -> KernelOrUnit:
    """Drops conditions from those of the statements that have them."""
    return apply_step(
        kernel, "remove_predicates_from_insn", predicates=predicates, insn_match=insn_match
    )


def add_inames_for_unused_hw_axes(kernel: KernelOrUnit, within: Match = None) -> KernelOrUnit:
    """Puts statements in the loop of each group and lane axis that they lack."""
    return apply_step(kernel, "add_inames_for_unused_hw_axes", within=within)


def find_unused_axis_tag(
    kernel: LoopKernel | TranslationUnit, kind: Any, insn_match: Match = None
) -> Any:
    """The tag of the lowest axis of `kind`, `"l"` or `"g"`, that the statements do not use."""
    from warpwright.diagnostic import LoopyError
    from warpwright.tags import parse_tag

    letter = getattr(kind, "text", kind)
    if letter not in ("l", "g"):
        raise LoopyError(f"`{kind}` is not a kind of axis: use 'l' or 'g'")
    return parse_tag(_core.unused_axis(kernel, letter == "l", insn_match))


def has_schedulable_iname_nesting(kernel: LoopKernel | TranslationUnit) -> bool:
    """Whether the sequential loops can nest so that each is entered once."""
    return _core.loops_nest(kernel)


def get_iname_duplication_options(
    kernel: LoopKernel | TranslationUnit,
) -> Iterator[tuple[str, MatchExpressionBase]]:
    """Arguments for `duplicate_inames`. The first few part two loops that cannot nest, and the
    rest, which can be very many, are all other ways to divide the statements of such a loop.
    """
    from itertools import chain, combinations

    from warpwright.match import Id, Or

    others = (
        (iname, list(chain(*chosen)))
        for iname, groups in _core.crossing_loops(kernel)
        for size in range(1, len(groups))
        for chosen in combinations(groups, size)
    )
    seen = set()
    for iname, ids in chain(_core.duplication_options(kernel), others):
        if (option := (iname, frozenset(ids))) not in seen:
            seen.add(option)
            yield iname, Or(map(Id, ids))


def split_reduction_inward(
    kernel: KernelOrUnit, inames: Names, within: Match = None
) -> KernelOrUnit:
    """Turns `sum([i, j], x)` into `sum(i, sum(j, x))`, given `j`."""
    return apply_step(kernel, "split_reduction_inward", inames=inames, within=within)


def split_reduction_outward(
    kernel: KernelOrUnit, inames: Names, within: Match = None
) -> KernelOrUnit:
    """Turns `sum([i, j], x)` into `sum(j, sum(i, x))`, given `j`."""
    return apply_step(kernel, "split_reduction_outward", inames=inames, within=within)


def make_reduction_inames_unique(
    kernel: KernelOrUnit, inames: Names | None = None, within: Match = None
) -> KernelOrUnit:
    """Gives each reduction loops of its own, unless it is simultaneous."""
    return apply_step(kernel, "make_reduction_inames_unique", inames=inames, within=within)
