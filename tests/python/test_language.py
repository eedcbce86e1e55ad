"""Corners of the kernel language: rules, shared values, tuples, `sep` axes and calls."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest

import warpwright as lp
from warpwright.diagnostic import LoopyIndexError

FOUR = "{[i, j]: 0 <= i, j < 4}"
TWO = "{[i, j]: 0 <= i, j < 2}"


def result(knl: Any, **arguments: Any) -> Any:
    return knl(**arguments)[1][0].tolist()


def test_a_rule_takes_an_array_for_a_flat_subscript() -> None:
    data = [lp.GlobalArg("a, x", np.float64, shape=(4,)), ...]
    knl = lp.make_kernel(FOUR, "f(a) := a[[i]]\ny[i] = f(x)", data)
    assert result(knl, a=np.zeros(4), x=np.ones(4)) == [1, 1, 1, 1]


def test_a_rule_cannot_reduce_over_its_parameter() -> None:
    with pytest.raises(lp.LoopyError, match="`j` is a parameter of the rule `f`"):
        lp.make_kernel(FOUR, "f(j) := sum(j, x[j])\ny[i] = f(i)")


def test_a_shared_value_may_read_what_its_statement_stores() -> None:
    knl = lp.make_kernel(FOUR, "x[i] = cse(x[i] + 1)*cse(x[i] + 1)")
    assert result(knl, x=np.arange(4.0)) == [1, 4, 9, 16]


def test_a_tuple_finds_its_places_before_it_stores() -> None:
    data = [lp.GlobalArg("a", np.float64, shape=(3,)), ...]
    knl = lp.make_kernel(FOUR, "k[0], a[[k[0]]] = 2, 5.0", data)
    assert result(knl, a=np.zeros(3), k=np.zeros(1, np.int32)) == [5, 0, 0]


def test_an_index_wraps_before_it_is_divided(device: str) -> None:
    data = [lp.GlobalArg("table", np.float64, shape=(1000,)), ...]
    knl = lp.make_kernel(FOUR, "<> h = key[i]\ny[i] = table[h*1103515245 % 1000]", data)
    key = np.array([5, 77, 123456, -3], np.int32)
    got = result(knl.executor(device), key=key, table=np.arange(1000.0))
    assert got == (key * np.int32(1103515245) % 1000).tolist()


def test_a_shared_value_follows_its_statement_into_a_copy_of_a_loop() -> None:
    knl = lp.make_kernel(FOUR, "y[i] = 2*cse(x[i]) {dup=i}")
    assert result(knl, x=np.arange(4.0)) == [0, 2, 4, 6]


def test_no_statement_leaves_the_loop_of_a_stored_condition() -> None:
    with pytest.raises(lp.LoopyError, match="`dup=i` takes this statement away"):
        lp.make_kernel(FOUR, "if x[i] > 1\nx[i] = 0\ny[i] = 1 {dup=i}\nend")


def test_a_predicate_sees_a_store_through_shared_storage() -> None:
    data = [lp.TemporaryVariable("a, b", np.int32, shape=(1,), base_storage="both"), ...]
    body = "a[0] = 1\nb[0] = 0 {if=a[0] > 0}\ny[0] = 7 {if=a[0] > 0}"
    assert result(lp.make_kernel(FOUR, body, data, seq_dependencies=True), y=np.ones(1)) == [1]


def test_an_initializer_starts_at_the_offset() -> None:
    table = lp.TemporaryVariable("t", initializer=np.arange(4.0), offset=2, read_only=True)
    assert result(lp.make_kernel(FOUR, "y[i] = t[i]", [table, ...])) == [0, 1, 2, 3]


def test_padding_is_positive() -> None:
    data = [lp.TemporaryVariable("t", np.int32, shape=(4, 4), dim_tags="c,c(pad=0)"), ...]
    with pytest.raises(lp.LoopyError, match="padded to a multiple of 0"):
        result(lp.make_kernel(FOUR, "t[i, j] = i\ny[i, j] = t[i, j]", data))


def separated(value: str) -> Any:
    data = [lp.TemporaryVariable("t", np.int32, shape=(4,), dim_tags="sep"), ...]
    knl = lp.make_kernel(FOUR, f"t[j] = j + 1\ny[i] = {value}", data)
    return lp.tag_inames(knl, "i:unr, j:unr")


def test_a_skipped_index_may_leave_a_separated_axis() -> None:
    knl = separated("(t[i - 1] if i > 0 else 70) + (t[i + 1] if i < 3 else 90)")
    assert result(knl) == [72, 4, 6, 93]
    with pytest.raises(LoopyIndexError, match="0 to 3 on a `sep` axis"):
        result(separated("t[i + 1]"))


def test_an_executor_refuses_too_many_separated_parts() -> None:
    data = [lp.GlobalArg("a", np.float32, shape=(10**9,), dim_tags="sep"), ...]
    with pytest.raises(lp.LoopyError, match="more than 4096 parts"):
        lp.make_kernel(TWO, "y[i] = a[0]", data).executor("cpu")


def test_an_update_in_place_gets_the_elements_that_it_stores_to() -> None:
    twice = lp.make_function("{[i]: 0 <= i < 2}", "x[i] = 2*x[i]", name="twice")

    def call(start: int) -> Any:
        caller = lp.make_kernel(TWO, f"[i]: a[i + 2] = twice([j]: a[j + {start}])")
        return result(lp.merge([twice, caller]), a=np.arange(4.0))

    assert call(2) == [0, 1, 4, 6]
    with pytest.raises(lp.LoopyError, match="updates `x` in place"):
        call(0)


def test_a_callee_in_a_loop_cannot_change_an_initialized_temporary() -> None:
    data = [lp.TemporaryVariable("t", initializer=np.zeros(1)), ...]
    count = lp.make_function(
        "{[i]: 0 <= i < 2}", "t[0] = t[0] + 1\ny[i] = t[0]", data, name="count"
    )
    caller = lp.make_kernel(TWO, "for i\n[j]: a[i, j] = count()\nend")
    with pytest.raises(lp.LoopyError, match="whose initializer would not be set again"):
        result(lp.merge([count, caller]))


def test_a_callee_is_typed_once_for_all_calls_with_the_same_types() -> None:
    functions = [lp.make_function(TWO, "y[i] = 2*x[i]", name="f0")]
    for level in range(40):
        body = f"t[:] = f{level}([j]: x[j])\n[i]: y[i] = f{level}(t[:])"
        data = [lp.TemporaryVariable("t", shape=(2,)), ...]
        functions.append(lp.make_function(TWO, body, data, name=f"f{level + 1}"))
    top = lp.make_kernel(TWO, "[i]: y[i] = f40([j]: x[j])", name="top")
    typed = lp.infer_unknown_types(lp.merge([lp.add_dtypes(top, {"x": np.float32}), *functions]))
    assert typed["top"].arg_dict["y"].dtype.numpy_dtype == np.float32
