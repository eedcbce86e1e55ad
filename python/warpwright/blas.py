"""The BLAS on the arrays of numpy, pyopencl, torch and CuPy. A call runs where its arrays live.

The precision, the sizes and the layouts come from the arrays. An output is changed in place and
returned; one that may be left out is then a new array. `op` follows a `trans` of "n", "t" or "c".
A triangle is the upper one unless `lower` is set, and `unit` takes its diagonal for ones. Bands and
packed triangles are stored as netlib's Fortran stores them.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from warpwright._core import BlasRoutine

#: An array of numpy, pyopencl, torch or CuPy.
Array: TypeAlias = Any

_swap = BlasRoutine("dswap", "zswap")
_scal = BlasRoutine("dscal", "zscal")
_copy = BlasRoutine("dcopy", "zcopy")
_axpy = BlasRoutine("daxpy", "zaxpy")
_dot = BlasRoutine("ddot", "zdotu")
_dotc = BlasRoutine("ddot", "zdotc")
_dsdot = BlasRoutine("dsdot", None)
_sdsdot = BlasRoutine("sdsdot", None)
_nrm2 = BlasRoutine("dnrm2", "dznrm2")
_asum = BlasRoutine("dasum", "dzasum")
_iamax = BlasRoutine("idamax", "izamax")
_rot = BlasRoutine("drot", "zdrot")
_rotm = BlasRoutine("drotm", None)
_rotg = BlasRoutine("drotg", "zrotg")
_rotmg = BlasRoutine("drotmg", None)
_gemv = BlasRoutine("dgemv", "zgemv")
_gbmv = BlasRoutine("dgbmv", "zgbmv")
_symv = BlasRoutine("dsymv", None)
_hemv = BlasRoutine("dsymv", "zhemv")
_sbmv = BlasRoutine("dsbmv", None)
_hbmv = BlasRoutine("dsbmv", "zhbmv")
_spmv = BlasRoutine("dspmv", None)
_hpmv = BlasRoutine("dspmv", "zhpmv")
_trmv = BlasRoutine("dtrmv", "ztrmv")
_tbmv = BlasRoutine("dtbmv", "ztbmv")
_tpmv = BlasRoutine("dtpmv", "ztpmv")
_trsv = BlasRoutine("dtrsv", "ztrsv")
_tbsv = BlasRoutine("dtbsv", "ztbsv")
_tpsv = BlasRoutine("dtpsv", "ztpsv")
_ger = BlasRoutine("dger", "zgeru")
_gerc = BlasRoutine("dger", "zgerc")
_syr = BlasRoutine("dsyr", None)
_her = BlasRoutine("dsyr", "zher")
_syr2 = BlasRoutine("dsyr2", None)
_her2 = BlasRoutine("dsyr2", "zher2")
_spr = BlasRoutine("dspr", None)
_hpr = BlasRoutine("dspr", "zhpr")
_spr2 = BlasRoutine("dspr2", None)
_hpr2 = BlasRoutine("dspr2", "zhpr2")
_gemm = BlasRoutine("dgemm", "zgemm")
_symm = BlasRoutine("dsymm", "zsymm")
_hemm = BlasRoutine("dsymm", "zhemm")
_trmm = BlasRoutine("dtrmm", "ztrmm")
_trsm = BlasRoutine("dtrsm", "ztrsm")
_syrk = BlasRoutine("dsyrk", "zsyrk")
_herk = BlasRoutine("dsyrk", "zherk")
_syr2k = BlasRoutine("dsyr2k", "zsyr2k")
_her2k = BlasRoutine("dsyr2k", "zher2k")


# Level 1


def swap(x: Array, y: Array) -> None:
    """Exchanges `x` and `y`."""
    _swap.run((x, y))


def scal(alpha: complex, x: Array) -> Array:
    """`x *= alpha`"""
    return _scal.run((x,), alpha)


def copy(x: Array, y: Array | None = None) -> Array:
    """`y = x`"""
    return _copy.run((x, y))


def axpy(alpha: complex, x: Array, y: Array) -> Array:
    """`y += alpha x`"""
    return _axpy.run((x, y), alpha)


def dot(x: Array, y: Array) -> Array:
    """`xᵀ y`, without conjugation."""
    return _dot.run((x, y))


def dotc(x: Array, y: Array) -> Array:
    """`xᴴ y`"""
    return _dotc.run((x, y))


def dsdot(x: Array, y: Array) -> Array:
    """`xᵀ y` for float32 vectors, summed and returned as float64."""
    return _dsdot.run((x, y))


def sdsdot(alpha: float, x: Array, y: Array) -> Array:
    """`alpha + xᵀ y` for float32 vectors, summed as float64."""
    return _sdsdot.run((x, y), alpha)


def nrm2(x: Array) -> Array:
    """The Euclidean norm, with no overflow on the way."""
    return _nrm2.run((x,))


def asum(x: Array) -> Array:
    """The sum of the magnitudes of the real and imaginary parts."""
    return _asum.run((x,))


def iamax(x: Array) -> Array:
    """The index, from 0, of the first element with the largest such sum; -1 if there is none."""
    return _iamax.run((x,)) - 1


def rot(x: Array, y: Array, c: float, s: float) -> None:
    """`x, y = c x + s y, c y - s x`"""
    _rot.run((x, y), c, s)


def rotm(x: Array, y: Array, param: Array) -> None:
    """Applies the modified rotation whose five numbers are in `param`."""
    _rotm.run((x, y, param))


def rotg(a: Array, b: Array, c: Array, s: Array) -> None:
    """Stores the Givens rotation of `a` and `b` in the real `c` and in `s`, one element each."""
    _rotg.run((a, b, c, s))


def rotmg(d1: Array, d2: Array, x1: Array, y1: Array, param: Array) -> None:
    """Stores a modified rotation in `param`, and updates the elements `d1`, `d2` and `x1`."""
    _rotmg.run((d1, d2, x1, y1, param))


# Level 2


def gemv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    trans: str = "n",
) -> Array:
    """`y = alpha op(a) x + beta y`"""
    return _gemv.run((a, x, y), alpha, beta, trans)


def gbmv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    kl: int,
    ku: int,
    m: int | None = None,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    trans: str = "n",
) -> Array:
    """`gemv` for `m` rows (by default, as many as columns), stored as `a[ku + i - j, j]`."""
    return _gbmv.run((a, x, y), alpha, beta, trans, "n", False, False, "left", (m, kl, ku))


def symv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    lower: bool = False,
) -> Array:
    """`gemv` for a real symmetric matrix."""
    return _symv.run((a, x, y), alpha, beta, "n", "n", lower)


def hemv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    lower: bool = False,
) -> Array:
    """`gemv` for a Hermitian matrix."""
    return _hemv.run((a, x, y), alpha, beta, "n", "n", lower)


def sbmv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    lower: bool = False,
) -> Array:
    """`gemv` for a real symmetric band."""
    return _sbmv.run((a, x, y), alpha, beta, "n", "n", lower)


def hbmv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    lower: bool = False,
) -> Array:
    """`gemv` for a Hermitian band."""
    return _hbmv.run((a, x, y), alpha, beta, "n", "n", lower)


def spmv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    lower: bool = False,
) -> Array:
    """`gemv` for a real symmetric packed matrix."""
    return _spmv.run((a, x, y), alpha, beta, "n", "n", lower)


def hpmv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    lower: bool = False,
) -> Array:
    """`gemv` for a Hermitian packed matrix."""
    return _hpmv.run((a, x, y), alpha, beta, "n", "n", lower)


def trmv(a: Array, x: Array, *, trans: str = "n", lower: bool = False, unit: bool = False) -> Array:
    """`x = op(a) x` for a triangular matrix."""
    return _trmv.run((a, x), None, None, trans, "n", lower, unit)


def tbmv(a: Array, x: Array, *, trans: str = "n", lower: bool = False, unit: bool = False) -> Array:
    """`x = op(a) x` for a triangular band."""
    return _tbmv.run((a, x), None, None, trans, "n", lower, unit)


def tpmv(a: Array, x: Array, *, trans: str = "n", lower: bool = False, unit: bool = False) -> Array:
    """`x = op(a) x` for a triangular packed matrix."""
    return _tpmv.run((a, x), None, None, trans, "n", lower, unit)


def trsv(a: Array, x: Array, *, trans: str = "n", lower: bool = False, unit: bool = False) -> Array:
    """`x = op(a)⁻¹ x` for a triangular matrix."""
    return _trsv.run((a, x), None, None, trans, "n", lower, unit)


def tbsv(a: Array, x: Array, *, trans: str = "n", lower: bool = False, unit: bool = False) -> Array:
    """`x = op(a)⁻¹ x` for a triangular band."""
    return _tbsv.run((a, x), None, None, trans, "n", lower, unit)


def tpsv(a: Array, x: Array, *, trans: str = "n", lower: bool = False, unit: bool = False) -> Array:
    """`x = op(a)⁻¹ x` for a triangular packed matrix."""
    return _tpsv.run((a, x), None, None, trans, "n", lower, unit)


def ger(x: Array, y: Array, a: Array, *, alpha: complex = 1.0) -> Array:
    """`a += alpha x yᵀ`"""
    return _ger.run((x, y, a), alpha)


def gerc(x: Array, y: Array, a: Array, *, alpha: complex = 1.0) -> Array:
    """`a += alpha x yᴴ`"""
    return _gerc.run((x, y, a), alpha)


def syr(x: Array, a: Array, *, alpha: float = 1.0, lower: bool = False) -> Array:
    """`a += alpha x xᵀ` on one triangle of real numbers."""
    return _syr.run((x, a), alpha, None, "n", "n", lower)


def her(x: Array, a: Array, *, alpha: float = 1.0, lower: bool = False) -> Array:
    """`a += alpha x xᴴ` on one triangle."""
    return _her.run((x, a), alpha, None, "n", "n", lower)


def syr2(x: Array, y: Array, a: Array, *, alpha: float = 1.0, lower: bool = False) -> Array:
    """`a += alpha (x yᵀ + y xᵀ)` on one triangle of real numbers."""
    return _syr2.run((x, y, a), alpha, None, "n", "n", lower)


def her2(x: Array, y: Array, a: Array, *, alpha: complex = 1.0, lower: bool = False) -> Array:
    """`a += alpha x yᴴ + conj(alpha) y xᴴ` on one triangle."""
    return _her2.run((x, y, a), alpha, None, "n", "n", lower)


def spr(x: Array, a: Array, *, alpha: float = 1.0, lower: bool = False) -> Array:
    """`a += alpha x xᵀ` on a packed triangle of real numbers."""
    return _spr.run((x, a), alpha, None, "n", "n", lower)


def hpr(x: Array, a: Array, *, alpha: float = 1.0, lower: bool = False) -> Array:
    """`a += alpha x xᴴ` on a packed triangle."""
    return _hpr.run((x, a), alpha, None, "n", "n", lower)


def spr2(x: Array, y: Array, a: Array, *, alpha: float = 1.0, lower: bool = False) -> Array:
    """`a += alpha (x yᵀ + y xᵀ)` on a packed triangle of real numbers."""
    return _spr2.run((x, y, a), alpha, None, "n", "n", lower)


def hpr2(x: Array, y: Array, a: Array, *, alpha: complex = 1.0, lower: bool = False) -> Array:
    """`a += alpha x yᴴ + conj(alpha) y xᴴ` on a packed triangle."""
    return _hpr2.run((x, y, a), alpha, None, "n", "n", lower)


# Level 3


def gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    transa: str = "n",
    transb: str = "n",
) -> Array:
    """`c = alpha op(a) op(b) + beta c`. A third axis, in front, makes it a batch of products."""
    return _gemm.run((a, b, c), alpha, beta, transa, transb)


def symm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    side: str = "left",
    lower: bool = False,
) -> Array:
    """`c = alpha a b + beta c` for a symmetric `a`, or `b a` with the `side` "right"."""
    return _symm.run((a, b, c), alpha, beta, "n", "n", lower, False, side)


def hemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    side: str = "left",
    lower: bool = False,
) -> Array:
    """`c = alpha a b + beta c` for a Hermitian `a`, or `b a` with the `side` "right"."""
    return _hemm.run((a, b, c), alpha, beta, "n", "n", lower, False, side)


def trmm(
    a: Array,
    b: Array,
    *,
    alpha: complex = 1.0,
    side: str = "left",
    trans: str = "n",
    lower: bool = False,
    unit: bool = False,
) -> Array:
    """`b = alpha op(a) b` for a triangular `a`, or `b op(a)` with the `side` "right"."""
    return _trmm.run((a, b), alpha, None, trans, "n", lower, unit, side)


def trsm(
    a: Array,
    b: Array,
    *,
    alpha: complex = 1.0,
    side: str = "left",
    trans: str = "n",
    lower: bool = False,
    unit: bool = False,
) -> Array:
    """`b = alpha op(a)⁻¹ b` for a triangular `a`, or `b op(a)⁻¹` with the `side` "right"."""
    return _trsm.run((a, b), alpha, None, trans, "n", lower, unit, side)


def syrk(
    a: Array,
    c: Array,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    trans: str = "n",
    lower: bool = False,
) -> Array:
    """`c = alpha op(a) op(a)ᵀ + beta c` on one triangle."""
    return _syrk.run((a, c), alpha, beta, trans, "n", lower)


def herk(
    a: Array,
    c: Array,
    *,
    alpha: float = 1.0,
    beta: float = 0.0,
    trans: str = "n",
    lower: bool = False,
) -> Array:
    """`c = alpha op(a) op(a)ᴴ + beta c` on one triangle."""
    return _herk.run((a, c), alpha, beta, trans, "n", lower)


def syr2k(
    a: Array,
    b: Array,
    c: Array,
    *,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    trans: str = "n",
    lower: bool = False,
) -> Array:
    """`c = alpha (op(a) op(b)ᵀ + op(b) op(a)ᵀ) + beta c` on one triangle."""
    return _syr2k.run((a, b, c), alpha, beta, trans, "n", lower)


def her2k(
    a: Array,
    b: Array,
    c: Array,
    *,
    alpha: complex = 1.0,
    beta: float = 0.0,
    trans: str = "n",
    lower: bool = False,
) -> Array:
    """`c = alpha op(a) op(b)ᴴ + conj(alpha) op(b) op(a)ᴴ + beta c` on one triangle."""
    return _her2k.run((a, b, c), alpha, beta, trans, "n", lower)
