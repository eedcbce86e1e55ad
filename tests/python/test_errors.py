"""Refusals and warnings, as Python sees them."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import pytest

import warpwright as lp
from warpwright import diagnostic


def doubler(body: str = "y[i] = 2*x[i]", **keywords: Any) -> Any:
    data = [lp.GlobalArg("x, y", np.float32, shape="n"), ...]
    return lp.make_kernel("{[i]: 0<=i<n}", body, data, **keywords)


@pytest.mark.parametrize(
    ("attempt", "kind", "message"),
    [
        (lambda: doubler("y[i] = 2*"), diagnostic.LoopySyntaxError, r"y\[i\] = 2\*"),
        (lambda: doubler(colour=1), TypeError, "no keyword `colour`"),
        (lambda: doubler(index_dtype=np.uint32), TypeError, "signed integer"),
        (lambda: doubler(target="cuda"), TypeError, "expected a target"),
        (lambda: lp.make_kernel(3, "y = 1"), TypeError, "expected a set"),
        (lambda: lp.split_iname("kernel", "i", 4), TypeError, "expected a kernel"),
        (lambda: lp.split_iname(doubler(), "i", [4]), lp.LoopyError, "split_iname: `inner_length`"),
        (lambda: lp.split_iname(doubler(), "ii", 4), lp.LoopyError, "no loop named `ii`"),
        (lambda: lp.tag_inames(doubler(), "i:q.0"), ValueError, "not a loop tag"),
        (lambda: lp.generate_code_v2(doubler("y[i] = x[i + 1]")), diagnostic.LoopyIndexError, "`x"),
        (
            lambda: lp.generate_code_v2(doubler("y[i] = w[i]")),
            diagnostic.TypeInferenceFailure,
            "`w`",
        ),
        (lambda: lp.TypeCast(np.dtype("i4, f8"), 1), TypeError, "struct"),
        (lambda: lp.ISPCTarget(fortran_abi=True), lp.LoopyError, "`fortran_abi`"),
        (lambda: lp.Assignment("a + b", "1"), lp.LoopyError, "cannot be assigned to"),
    ],
)
def test_a_refusal_is_a_loopy_error_of_its_kind(
    attempt: Any, kind: type[Exception], message: str
) -> None:
    with pytest.raises(kind, match=message) as raised:
        attempt()
    assert isinstance(raised.value, lp.LoopyError)


def test_a_warning_points_at_the_caller_and_can_be_silenced(
    recwarn: pytest.WarningsRecorder,
) -> None:
    for unit in (doubler(), doubler(silenced_warnings="other; my_*")):
        diagnostic.warn_with_kernel(unit.default_entrypoint, "my_check", "look here")
    (warning,) = recwarn
    assert warning.category is lp.LoopyWarning and warning.filename == __file__


def test_auto_test_tells_a_wrong_kernel_from_a_right_one(
    capsys: pytest.CaptureFixture[str],
) -> None:
    tiled = lp.split_iname(doubler(), "i", 4, outer_tag="g.0", inner_tag="l.0")
    times = lp.auto_test_vs_ref(doubler(), "cpu", tiled, [1e-9], ["GFlop"], {"n": 10})
    assert times["elapsed_wall"] > 0 and "GFlop/s" in capsys.readouterr().out
    with pytest.raises(diagnostic.AutomaticTestFailure, match="`y` differs"):
        lp.auto_test_vs_ref(doubler(), "cpu", doubler("y[i] = 3*x[i]"), parameters={"n": 10})
    with pytest.raises(lp.LoopyError, match="needs `n` in `parameters`"):
        lp.auto_test_vs_ref(doubler(), "cpu")


def test_an_edit_that_breaks_the_kernel_is_refused() -> None:
    kernel = doubler().default_entrypoint
    (insn,) = kernel.instructions
    with pytest.raises(lp.LoopyError, match="no statement named `gone`"):
        lp.generate_code_v2(kernel.copy(instructions=[insn.copy(depends_on={"gone"})]))
    more = [insn, insn.copy(id="again", depends_on={"insn"}, expression="7")]
    stale = kernel.copy(instructions=more, linearization=lp.linearize(kernel).linearization)
    with pytest.raises(diagnostic.UnscheduledInstructionError, match="does not run `again`"):
        lp.generate_code_v2(stale)
    assert stale.copy(linearization=None)(x=np.ones(1, np.float32))[1][0] == [7]


def test_an_older_spelling_warns() -> None:
    with pytest.warns(DeprecationWarning, match="temp_var_type"):
        insn = lp.Assignment("t", 1, temp_var_type=np.int8)
    assert insn.temp_var_type == lp.Optional(lp.NumpyType(np.int8))


def test_a_list_that_contains_itself_is_refused() -> None:
    endless: list[Any] = []
    endless.append(endless)
    with pytest.raises(lp.LoopyError, match="contains itself"):
        lp.set_options(doubler(), build_options=endless)


def test_a_misspelled_function_is_named_instead_of_the_type_that_it_hides() -> None:
    knl = lp.make_kernel("{[i]: 0 <= i < n}", "y[i] = sqrrt(x[i])")
    with pytest.raises(lp.LoopyError, match=r"(?s)no function named `sqrrt`.*did you mean `sqrt`"):
        knl(x=np.ones(3))


def test_the_automatic_test_compares_bfloat16() -> None:
    def halves(body: str) -> lp.TranslationUnit:
        return lp.add_dtypes(lp.make_kernel("{[i]: 0 <= i < 8}", body), {"x": ml_dtypes.bfloat16})

    lp.auto_test_vs_ref(halves("y[i] = 2*x[i]"), "cpu", halves("y[i] = x[i] + x[i]"), quiet=True)
    with pytest.raises(lp.LoopyError, match="differs from the reference"):
        lp.auto_test_vs_ref(halves("y[i] = 2*x[i]"), "cpu", halves("y[i] = x[i]"), quiet=True)


def test_fields_may_not_overlap() -> None:
    union = np.dtype({"names": ["a", "b"], "formats": ["i4", "i4"], "offsets": [0, 0]})
    with pytest.raises(TypeError, match="`a` and `b` overlap"):
        lp.make_kernel("{[i]: 0 <= i < 2}", "y[i] = s[i].b")(s=np.zeros(2, union))
