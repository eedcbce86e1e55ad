"""A kernel's options."""

from __future__ import annotations

from warpwright._core import new_record
from warpwright._model import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Self


class Options(Record):
    """What `set_options` sets."""

    annotate_inames: bool
    trace_assignments: bool
    trace_assignment_values: bool
    skip_arg_checks: bool
    no_numpy: bool
    return_dict: bool
    write_wrapper: bool | str
    write_code: bool | str
    edit_code: bool
    build_options: list[str]
    allow_terminal_colors: bool
    disable_global_barriers: bool
    insert_gbarriers: bool
    enforce_variable_access_ordered: bool
    enforce_array_accesses_within_bounds: bool
    allow_fp_reordering: bool
    check_dep_resolution: bool
    cl_exec_manage_array_events: bool
    compute_capability: int | None
    # Older names
    write_cl: bool | str
    edit_cl: bool
    cl_build_options: list[str]
    highlight_cl: bool
    highlight_wrapper: bool

    def __new__(cls, **options: Any) -> Self:
        return new_record(cls, "options", **options)


def make_options(options_arg: Options | str | dict[str, Any] | None) -> Options:
    """Options from a text such as `"write_code, return_dict=True"`, or from a dictionary."""
    if isinstance(options_arg, Options):
        return options_arg
    return (
        Options(options=options_arg)
        if isinstance(options_arg, str)
        else Options(**options_arg or {})
    )
