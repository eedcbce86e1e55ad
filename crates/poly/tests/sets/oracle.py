"""Checks claims about sets with islpy: JSON comes in, and each set goes out as islpy prints it."""

import json
import sys
from typing import Any

import islpy as isl


def value_range(graph: isl.Set) -> list[int | None]:
    ends = (graph.dim_min_val(0), graph.dim_max_val(0))
    return [end.to_python() if end.is_int() else None for end in ends]


def check(claim: dict[str, Any]) -> str:
    ours = isl.Set(claim["set"]).reset_tuple_id()
    if "empty" in claim:
        assert ours.is_empty() == claim["empty"], claim
    if "equal" in claim:
        assert ours.is_equal(isl.Set(claim["equal"])), claim
    if "other" in claim:
        other = isl.Set(claim["other"])
        assert (ours.is_empty() or ours.is_bounded()) == claim["bounded"], claim
        assert ours.project_out(isl.dim_type.set, 1, 1).is_equal(isl.Set(claim["projection"])), (
            claim
        )
        assert ours.subtract(other).is_equal(isl.Set(claim["difference"])), claim
        assert ours.is_subset(other) == claim["subset"], claim
        assert value_range(isl.Set(claim["graph"])) == claim["range"], claim
    return str(ours)


json.dump([check(claim) for claim in json.load(sys.stdin)], sys.stdout)
