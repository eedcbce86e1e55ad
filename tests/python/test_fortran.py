"""Fortran subroutines compute what the standard says."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp


def run(source: str, **arguments: Any) -> Any:
    unit = lp.set_options(lp.parse_fortran(source), return_dict=True)
    return unit(**arguments)[1]


def test_arrays_have_lower_bounds_and_columns() -> None:
    source = """
        subroutine shift(n, a, b)
          real(8), intent(in) :: a(0:n, -1:1)
          real(8), intent(out) :: b(n)
          do i = 1, n
            b(i) = a(i, 1) - A(I - 1, -1)
          end do
        end subroutine shift
        """
    a = np.asfortranarray(np.arange(15.0).reshape(5, 3) ** 2)
    assert_array_equal(run(source, a=a)["b"], a[1:, 2] - a[:-1, 0])


@pytest.mark.parametrize("first, last, step", [(2, 9, 3), (9, 1, -4), (5, 4, 1), (4, 5, -2)])
@pytest.mark.parametrize("is_literal", [False, True])
def test_steps_and_the_value_after_a_loop(
    first: int, last: int, step: int, is_literal: bool
) -> None:
    source = f"""
        subroutine count(first, last, step, digits, i)
          integer first, last, step
          integer, intent(out) :: digits, i
          digits = 0
          do i = first, last, {step if is_literal else "step"}
            digits = 10*digits + i
          end do
        end
        """
    values = range(first, last + (1 if step > 0 else -1), step)
    got = run(source, first=first, last=last, step=step)
    assert got["digits"] == int("0" + "".join(map(str, values)))
    assert got["i"] == first + step * len(values)


def test_integer_division_truncates() -> None:
    source = """
        subroutine divide(n, a, b, q, r)
          integer a(n), b(n), q(n), r(n)
          do i = 1, n
            q(i) = a(i)/b(i) + 100*(a(i)/2) + 1000*(i/2)
            r(i) = mod(a(i), b(i)) + 10*modulo(a(i), b(i)) + 100*sign(a(i), b(i))
          end do
        end
        """
    a, b = np.array([7, -7, 7, -7], np.int32), np.array([2, 2, -2, -2], np.int32)
    got = run(source, a=a, b=b)
    assert_array_equal(got["q"], np.trunc(a / b) + 100 * np.trunc(a / 2) + [0, 1000, 1000, 2000])
    assert_array_equal(got["r"], np.fmod(a, b) + 10 * (a % b) + 700 * np.sign(b))


@pytest.mark.parametrize(
    "expression, value",
    [
        ("0.1", float(np.float32(0.1))),
        ("0.1d0 + 0.2_dp + 1.5e0_8", 1.8),
        ("1/2*x + 3*5/2", 7),
        ("-2**2 + 2**3**2 + x**2", 514.25),
        ("10**(-3) + (-1)**(-3)", -1),
        ("third*3", 1),
        ("dsqrt(x) + dble(3)/2 + real(n, dp)/4", math.sqrt(2.5) + 3.25),
        ("nint(x) + 10*int(-x) + 100*floor(-x) + 1000*ceiling(x)", 2683),
        ("max(x, 1d0, 3d0) + min(n, 2) + dim(x, 1d0) + sign(x, -1d0)", 4),
        ("merge(1, 2, x.gt.2.and..not.n/=7 .eqv. 1.lt.n)", 1),
        ("aimag((1d0, 2d0)*dcmplx(x, 1d0)) + abs(cmplx(3, 4, kind=dp))", 11),
        ("epsilon(x)", 2.0**-52),
    ],
)
def test_expressions(expression: str, value: float) -> None:
    source = f"""
        subroutine evaluate(x, n, y)
          implicit none
          integer, parameter :: dp = kind(1.d0)
          real(dp), parameter :: third = 1.0_dp/3
          real(kind=dp) x, y
          integer n
          y = {expression}
        end
        """
    assert_allclose(run(source, x=2.5, n=7)["y"], value, rtol=1e-15)


def test_conditions_and_bounds_are_evaluated_once() -> None:
    source = """
        subroutine once(n, a, b)
          integer a(n), b(n)
          do i = 1, n
            b(i) = 0
            if (a(i) > 0) then
              m = a(i); a(i) = -1
              do j = 1, m
                m = m + 1
                b(i) = b(i) + j
              end do
            else if (a(i) < 0) then
              b(i) = -5
            else
              if (i > 1) b(i) = b(i - 1)
            end if
          end do
        end
        """
    got = run(source, a=np.array([0, 4, 0, -2, 2], np.int32), b=np.ones(5, np.int32))
    assert_array_equal([got["a"], got["b"]], [[0, -1, 0, -2, -1], [0, 10, 10, -5, 3]])


LEADING_DIMENSION = """
    subroutine fill(m, n, a, lda, k)
      real*8 a(lda, n)
      do j = 1, n
        do i = 1, m
          a(i, j) = a(i, j) + a(lda, k)
        end do
      end do
    end
    """


def test_subscripts_become_conditions_that_a_call_checks() -> None:
    a = np.ones((3, 2), order="F")
    assert_array_equal(run(LEADING_DIMENSION, a=a, m=2, k=1)["a"], [[2, 2], [2, 2], [1, 1]])
    for m, k in [(4, 1), (2, 0), (2, 3)]:
        with pytest.raises(lp.LoopyError, match="assum"):
            run(LEADING_DIMENSION, a=a, m=m, k=k)
    with pytest.raises(lp.LoopyError, match="out of bounds"):
        run(LEADING_DIMENSION.replace("a(lda, k)", "a(lda + 1, k)"), a=a, m=2, k=1)


FIXED_FORM = """\
C     Columns matter here, and blanks do not.
      SUBROUTINE TRI(N, A,                                              TRI00010
     &               TOTAL)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      DIMENSION A(N, N)
      TO TAL = 0
      DO 10 J = 1, N
*       Both loops end at one label.
\tDO10I=J,N
   10 TOTAL = TOTAL + A(I, J)
      RETURN
      END
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_fixed_form(newline: str) -> None:
    a = np.asfortranarray(np.arange(9.0).reshape(3, 3))
    got = run(FIXED_FORM.replace("\n", newline), A=a, TOTAL=np.zeros(()))
    assert got["TOTAL"] == np.tril(a).sum()


def test_calls_pass_sections_and_scalars() -> None:
    source = """
        subroutine outer(n, a, s)
          real*8 a(n, n), s(2)
          call accumulate(n, a(:, 2), s(1))
          call accumulate(n, a(1, n:1:-1), s(2))
        end
        subroutine accumulate(n, x, total)
          real*8 x(n), total
          do i = 2, n
            x(i) = x(i) + x(i - 1)
          end do
          total = x(n)
        end
        """
    a = np.asfortranarray(np.arange(9.0).reshape(3, 3))
    expected = a.copy()
    expected[:, 1] = expected[:, 1].cumsum()
    expected[0, ::-1] = expected[0, ::-1].cumsum()
    got = run(source, a=a)
    assert_array_equal(got["a"], expected)
    assert_array_equal(got["s"], [expected[2, 1], expected[0, 0]])


TRANSFORMED = """
subroutine scale(n, a)
  real a(n)
  do i = 1, n
    !$loopy begin tagged: update
    a(i) = FACTOR*a(i)
    !$loopy end tagged: update
  end do
end

!$loopy begin
! unit = lp.parse_fortran(lp.c_preprocess(SOURCE, defines=[f"FACTOR {factor}"]), FILENAME)
! if width:
!     RESULT = lp.split_iname(unit, "i", width, within="tag:update")
!$loopy end
"""


def test_a_transformation_block_gives_the_result() -> None:
    unit = lp.parse_transformed_fortran(
        TRANSFORMED, pre_transform_code="width = 2", transform_code_context={"factor": 3}
    )
    assert unit["scale"].all_inames() == {"i_outer", "i_inner"}
    assert_array_equal(unit(a=np.arange(5, dtype=np.float32))[1][0], 3 * np.arange(5))
    with pytest.raises(lp.LoopyError, match="does not set `RESULT`"):
        lp.parse_transformed_fortran(TRANSFORMED, transform_code_context={"factor": 3, "width": 0})


def test_the_preprocessor_includes_and_chooses(tmp_path: Path) -> None:
    (tmp_path / "kinds.h").write_text("#define SQUARE(x) ((x)*(x))\n")
    source = '#include "kinds.h"\n#if N > 2\ny = SQUARE(N) ! it\'s\n#else\ny = 0\n#endif'
    text = lp.c_preprocess(source, defines=["N 3"], include_paths=[tmp_path])
    assert text.strip() == "y = ((3)*(3)) ! it's"
    with pytest.raises(lp.LoopyError, match=r"kinds\.h"):
        lp.c_preprocess(source)


def test_a_call_finds_its_elements_before_it_changes_their_indices() -> None:
    source = """
        subroutine put(k, x)
          k = k + 1
          x = 5
        end
        subroutine first(a)
          real a(3)
          k = 1
          call put(k, a(k))
        end
        """
    assert_array_equal(run(source, a=np.zeros(3, np.float32))["a"], [5, 0, 0])


def test_a_division_that_relies_on_a_length_refuses_a_negative_one() -> None:
    source = """
        subroutine halve(n, m, a, b, k)
          real a(n), b(m)
          do i = 1, n
            a(i) = 1
          end do
          do i = 1, m
            b(i) = 1
          end do
          k = n/2
        end
        """
    assert run(source, n=3, m=-1)["k"] == 1
    with pytest.raises(lp.LoopyError, match="assumes n >= 0"):
        run(source, n=-3, m=1)
