"""Transformations of arrays, temporaries and arguments."""

from __future__ import annotations

from warpwright._core import apply_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from warpwright.kernel.data import AddressSpace
    from warpwright.typing import Expression, KernelOrUnit, Match, Names

__all__ = [
    "add_padding_to_avoid_bank_conflicts",
    "add_prefetch",
    "alias_temporaries",
    "allocate_temporaries_for_base_storage",
    "change_arg_to_image",
    "reduction_arg_to_subst_rule",
    "remove_unused_arguments",
    "rename_argument",
    "set_argument_order",
    "set_array_axis_names",
    "set_array_dim_names",
    "set_temporary_address_space",
    "set_temporary_scope",
    "tag_array_axes",
    "tag_data_axes",
]


def add_prefetch(
    t_unit: KernelOrUnit,
    var_name: Expression,
    sweep_inames: Names | None = None,
    dim_arg_names: Names | None = None,
    default_tag: Any = None,
    rule_name: str | None = None,
    temporary_name: str | None = None,
    temporary_address_space: AddressSpace | str | None = None,
    temporary_scope: AddressSpace | str | None = None,
    footprint_subscripts: Any = None,
    fetch_bounding_box: bool = False,
    fetch_outer_inames: Names | None = None,
    prefetch_insn_id: str | None = None,
    within: Match = None,
) -> KernelOrUnit:
    """Copies the part of an array that `sweep_inames` read to a temporary, and reads it there.

    `var_name` may carry a tag (`a$x`) or a footprint (`a[i, :]`). The copy is `{array}_fetch`,
    filled by the loops `{array}_dim_{axis}` inside `fetch_outer_inames`. With no `default_tag`,
    those loops become `l.auto` if the fetch would otherwise lack the kernel's lanes.
    """
    return apply_step(
        t_unit,
        "add_prefetch",
        var_name=var_name,
        sweep_inames=sweep_inames,
        dim_arg_names=dim_arg_names,
        default_tag=default_tag,
        rule_name=rule_name,
        temporary_name=temporary_name,
        temporary_address_space=temporary_address_space,
        temporary_scope=temporary_scope,
        footprint_subscripts=_subscripts(footprint_subscripts),
        fetch_bounding_box=fetch_bounding_box,
        fetch_outer_inames=fetch_outer_inames,
        prefetch_insn_id=prefetch_insn_id,
        within=within,
    )


def tag_array_axes(kernel: KernelOrUnit, ary_names: Names, dim_tags: Any) -> KernelOrUnit:
    """Sets how each axis lies in memory: `"c, vec"`, `"N0, N1"`, `"sep, f"` or `"stride:4"`."""
    return apply_step(kernel, "tag_array_axes", ary_names=ary_names, dim_tags=dim_tags)


def set_array_axis_names(kernel: KernelOrUnit, ary_names: Names, dim_names: Names) -> KernelOrUnit:
    """Names the axes of arrays. Later transformations name their loops after them."""
    return apply_step(kernel, "set_array_axis_names", ary_names=ary_names, dim_names=dim_names)


def change_arg_to_image(kernel: KernelOrUnit, name: str) -> KernelOrUnit:
    """Makes an array argument an OpenCL image."""
    return apply_step(kernel, "change_arg_to_image", name=name)


def alias_temporaries(
    kernel: KernelOrUnit,
    names: Names,
    base_name_prefix: str | None = None,
    synchronize_for_exclusive_use: bool = True,
) -> KernelOrUnit:
    """Makes temporaries share one block of memory.

    With `synchronize_for_exclusive_use`, the statements that use one of them all run before, or
    all after, those that use another.
    """
    return apply_step(
        kernel,
        "alias_temporaries",
        names=names,
        base_name_prefix=base_name_prefix,
        synchronize_for_exclusive_use=synchronize_for_exclusive_use,
    )


def allocate_temporaries_for_base_storage(
    kernel: KernelOrUnit,
    only_address_space: AddressSpace | str | None = None,
    aliased: bool = True,
    max_nbytes: int | None = None,
) -> KernelOrUnit:
    """Lays out the temporaries that name one `base_storage`: on top of each other, or side by side.

    Side by side, a block that would grow past `max_nbytes` is continued in a new one.
    """
    return apply_step(
        kernel,
        "allocate_temporaries_for_base_storage",
        only_address_space=only_address_space,
        aliased=aliased,
        max_nbytes=max_nbytes,
    )


def set_temporary_address_space(
    kernel: KernelOrUnit, temp_var_names: Names, address_space: AddressSpace | str
) -> KernelOrUnit:
    """Puts temporaries in `"private"`, `"local"` or `"global"` memory."""
    return apply_step(
        kernel,
        "set_temporary_address_space",
        temp_var_names=temp_var_names,
        address_space=address_space,
    )


def set_argument_order(kernel: KernelOrUnit, arg_names: Names) -> KernelOrUnit:
    """Puts the arguments in this order. All must be named."""
    return apply_step(kernel, "set_argument_order", arg_names=arg_names)


def rename_argument(
    kernel: KernelOrUnit, old_name: str, new_name: str, existing_ok: bool = False
) -> KernelOrUnit:
    """Renames an argument. With `existing_ok`, it may merge into one that has the new name."""
    return apply_step(
        kernel, "rename_argument", old_name=old_name, new_name=new_name, existing_ok=existing_ok
    )


def remove_unused_arguments(kernel: KernelOrUnit) -> KernelOrUnit:
    """Removes the arguments that no statement, loop or other variable needs."""
    return apply_step(kernel, "remove_unused_arguments")


def reduction_arg_to_subst_rule(
    kernel: KernelOrUnit,
    inames: Names,
    insn_match: Match = None,
    subst_rule_name: str | None = None,
) -> KernelOrUnit:
    """Makes the term of each reduction over `inames` a rule, by default `red_{inames}_arg`."""
    return apply_step(
        kernel,
        "reduction_arg_to_subst_rule",
        inames=inames,
        insn_match=insn_match,
        subst_rule_name=subst_rule_name,
    )


def add_padding_to_avoid_bank_conflicts(kernel: KernelOrUnit, device: Any) -> KernelOrUnit:
    """Gives the rows of local arrays an odd length, as far as they fit an OpenCL `device`."""
    return apply_step(
        kernel, "add_padding_to_avoid_bank_conflicts", max_nbytes=device.local_mem_size
    )


def _subscripts(footprints: Any) -> list[str] | None:
    """Each footprint as the text between its brackets."""
    if footprints is None:
        return None
    each = footprints if isinstance(footprints, list) else [footprints]
    return [", ".join(map(str, one)) if isinstance(one, tuple) else str(one) for one in each]


tag_data_axes = tag_array_axes
set_array_dim_names = set_array_axis_names
set_temporary_scope = set_temporary_address_space
