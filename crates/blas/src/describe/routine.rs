//! The routines, their precisions, their names and the order of their arguments.

use warpwright_ir::{Diagnostic, Name, Scalar};

use super::Argument;

/// The type of a routine's elements: netlib's `s`, `d`, `c` and `z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Precision {
    Single,
    Double,
    ComplexSingle,
    ComplexDouble,
}

impl Precision {
    /// All four.
    pub const ALL: [Self; 4] =
        [Self::Single, Self::Double, Self::ComplexSingle, Self::ComplexDouble];

    /// The precision whose elements are `scalar`s.
    pub fn of(scalar: Scalar) -> Option<Self> {
        Self::ALL.into_iter().find(|precision| precision.scalar() == scalar)
    }

    /// The type of its elements.
    #[inline(always)]
    pub const fn scalar(self) -> Scalar {
        match self {
            Self::Single => Scalar::Float32,
            Self::Double => Scalar::Float64,
            Self::ComplexSingle => Scalar::Complex64,
            Self::ComplexDouble => Scalar::Complex128,
        }
    }

    /// The size of an element.
    #[inline(always)]
    pub const fn bytes(self) -> usize {
        match self {
            Self::Single => 4,
            Self::Double | Self::ComplexSingle => 8,
            Self::ComplexDouble => 16,
        }
    }

    /// Whether its elements are complex.
    #[inline(always)]
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::ComplexSingle | Self::ComplexDouble)
    }

    /// The precision of an element's real part.
    #[inline(always)]
    pub const fn real(self) -> Self {
        match self {
            Self::Single | Self::ComplexSingle => Self::Single,
            Self::Double | Self::ComplexDouble => Self::Double,
        }
    }

    /// Its letter in names.
    pub const fn letter(self) -> &'static str {
        ["s", "d", "c", "z"][self as usize]
    }
}

/// Declares [`Routine`] from lines of the form `Variant real complex arguments`.
///
/// In a name, `?` is the precision's letter and `#` that of its real part. An empty name means that
/// there is no such routine. The arguments are in the order of Fortran's interface.
macro_rules! routines {
    ($($(#[$doc:meta])* $variant:ident $real:literal $complex:literal $arguments:literal;)*) => {
        /// A routine, without its precision. In level 2, a symmetric matrix of complex numbers is Hermitian.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Routine {
            $($(#[$doc])* $variant,)*
        }

        impl Routine {
            /// Every routine, by level.
            pub const ALL: &[Routine] = &[$(Routine::$variant),*];

            fn spelling(self) -> [&'static str; 3] {
                match self {
                    $(Routine::$variant => [$real, $complex, $arguments],)*
                }
            }
        }
    };
}

routines! {
    /// Exchanges `x` and `y`.
    Swap "?swap" "?swap" "n x incx y incy";
    /// `x = alpha x`
    Scal "?scal" "?scal" "n alpha x incx";
    /// `x = alpha x` with a real `alpha`.
    RealScal "" "?#scal" "n alpha x incx";
    /// `y = x`
    Copy "?copy" "?copy" "n x incx y incy";
    /// `y += alpha x`
    Axpy "?axpy" "?axpy" "n alpha x incx y incy";
    /// `result = xᵀ y`
    Dot "?dot" "?dotu" "n x incx y incy result";
    /// `result = xᴴ y`
    Dotc "" "?dotc" "n x incx y incy result";
    /// `result = xᵀ y` for single-precision vectors, summed and stored in double precision.
    Dsdot "dsdot" "" "n x incx y incy result";
    /// `result = alpha + xᵀ y` in single precision, summed in double precision.
    Sdsdot "sdsdot" "" "n alpha x incx y incy result";
    /// The Givens rotation for the numbers `a` and `b`: the real cosine goes to `c`, the sine to `result`.
    Rotg "?rotg" "?rotg" "a b c result";
    /// The modified rotation for d1 in `a`, d2 in `b`, x1 in `x` and y1 in `y`; five numbers go to `result`.
    Rotmg "?rotmg" "" "a b x y result";
    /// Rotates `x` and `y` by the real cosine `alpha` and the real sine `beta`.
    Rot "?rot" "?#rot" "n x incx y incy alpha beta";
    /// Applies the modified rotation whose five numbers are in `a`.
    Rotm "?rotm" "" "n x incx y incy a";
    /// `result` is the Euclidean norm of `x`.
    Nrm2 "?nrm2" "#?nrm2" "n x incx result";
    /// `result` is the sum of the magnitudes of the real and imaginary parts of `x`.
    Asum "?asum" "#?asum" "n x incx result";
    /// `result` is the place, from 1, of the first element with the largest such sum; 0 if there is none.
    Iamax "i?amax" "i?amax" "n x incx result";
    /// `y = alpha op(A) x + beta y`
    Gemv "?gemv" "?gemv" "transa m n alpha a lda x incx beta y incy";
    /// As `Gemv`, for a band matrix.
    Gbmv "?gbmv" "?gbmv" "transa m n kl ku alpha a lda x incx beta y incy";
    /// As `Gemv`, for a symmetric matrix.
    Symv "?symv" "?hemv" "uplo n alpha a lda x incx beta y incy";
    /// As `Symv`, for a band matrix.
    Sbmv "?sbmv" "?hbmv" "uplo n k alpha a lda x incx beta y incy";
    /// As `Symv`, for a packed matrix.
    Spmv "?spmv" "?hpmv" "uplo n alpha a x incx beta y incy";
    /// `x = op(A) x` for a triangular matrix.
    Trmv "?trmv" "?trmv" "uplo transa diag n a lda x incx";
    /// As `Trmv`, for a band matrix.
    Tbmv "?tbmv" "?tbmv" "uplo transa diag n k a lda x incx";
    /// As `Trmv`, for a packed matrix.
    Tpmv "?tpmv" "?tpmv" "uplo transa diag n a x incx";
    /// `x = op(A)⁻¹ x` for a triangular matrix.
    Trsv "?trsv" "?trsv" "uplo transa diag n a lda x incx";
    /// As `Trsv`, for a band matrix.
    Tbsv "?tbsv" "?tbsv" "uplo transa diag n k a lda x incx";
    /// As `Trsv`, for a packed matrix.
    Tpsv "?tpsv" "?tpsv" "uplo transa diag n a x incx";
    /// `A += alpha x yᵀ`
    Ger "?ger" "?geru" "m n alpha x incx y incy a lda";
    /// `A += alpha x yᴴ`
    Gerc "" "?gerc" "m n alpha x incx y incy a lda";
    /// `A += alpha x xᴴ` on one triangle, with a real `alpha`.
    Syr "?syr" "?her" "uplo n alpha x incx a lda";
    /// As `Syr`, for a packed matrix.
    Spr "?spr" "?hpr" "uplo n alpha x incx a";
    /// `A += alpha x yᴴ + conj(alpha) y xᴴ` on one triangle.
    Syr2 "?syr2" "?her2" "uplo n alpha x incx y incy a lda";
    /// As `Syr2`, for a packed matrix.
    Spr2 "?spr2" "?hpr2" "uplo n alpha x incx y incy a";
    /// `C = alpha op(A) op(B) + beta C`
    Gemm "?gemm" "?gemm" "transa transb m n k alpha a lda b ldb beta c ldc";
    /// `Gemm` on `batch` triples of matrices, which lie at even distances.
    GemmBatched "?gemm_batched" "?gemm_batched"
        "transa transb m n k alpha a lda stridea b ldb strideb beta c ldc stridec batch";
    /// `C = alpha A B + beta C`, or `B A`, for a symmetric `A`.
    Symm "?symm" "?symm" "side uplo m n alpha a lda b ldb beta c ldc";
    /// As `Symm`, for a Hermitian `A`.
    Hemm "" "?hemm" "side uplo m n alpha a lda b ldb beta c ldc";
    /// `B = alpha op(A) B`, or `B op(A)`, for a triangular `A`.
    Trmm "?trmm" "?trmm" "side uplo transa diag m n alpha a lda b ldb";
    /// As `Trmm`, with the inverse of `op(A)`.
    Trsm "?trsm" "?trsm" "side uplo transa diag m n alpha a lda b ldb";
    /// `C = alpha op(A) op(A)ᵀ + beta C` on one triangle.
    Syrk "?syrk" "?syrk" "uplo transa n k alpha a lda beta c ldc";
    /// `C = alpha op(A) op(A)ᴴ + beta C` on one triangle, with a real `alpha` and `beta`.
    Herk "" "?herk" "uplo transa n k alpha a lda beta c ldc";
    /// `C = alpha op(A) op(B)ᵀ + alpha op(B) op(A)ᵀ + beta C` on one triangle.
    Syr2k "?syr2k" "?syr2k" "uplo transa n k alpha a lda b ldb beta c ldc";
    /// `C = alpha op(A) op(B)ᴴ + conj(alpha) op(B) op(A)ᴴ + beta C` on one triangle, with a real `beta`.
    Her2k "" "?her2k" "uplo transa n k alpha a lda b ldb beta c ldc";
}

impl Routine {
    /// The routine and the precision that a name such as `sgemm` or `dznrm2` stands for.
    pub fn from_name(name: &str) -> Result<(Routine, Precision), Diagnostic> {
        let found = Self::all_named().find(|(known, ..)| known.eq_ignore_ascii_case(name));
        found.map(|(_, routine, precision)| (routine, precision)).ok_or_else(|| {
            let known = Self::all_named().map(|(known, ..)| Name::new(&known));
            Diagnostic::unknown("BLAS routine", name, known)
        })
    }

    /// Every routine in each of its precisions, with its name.
    pub fn all_named() -> impl Iterator<Item = (String, Routine, Precision)> {
        Self::ALL.iter().flat_map(|&routine| {
            let named = move |precision| Some((routine.name(precision)?, routine, precision));
            Precision::ALL.into_iter().filter_map(named)
        })
    }

    /// Its netlib name in `precision`, if it exists in that.
    pub fn name(self, precision: Precision) -> Option<String> {
        let pattern = self.spelling()[usize::from(precision.is_complex())];
        let exists =
            pattern.contains('?') || (!pattern.is_empty() && precision == Precision::Single);
        exists.then(|| {
            pattern.replace('?', precision.letter()).replace('#', precision.real().letter())
        })
    }

    /// Its arguments, in the order of Fortran's interface. A function's result comes last.
    pub fn arguments(self) -> impl Iterator<Item = Argument> {
        self.spelling()[2].split(' ').filter_map(Argument::from_name)
    }

    /// The place of `argument` in Fortran's interface, from 1, as `xerbla` takes it. CBLAS has one more,
    /// in levels 2 and 3, because its order comes first.
    pub fn position(self, argument: Argument) -> Option<usize> {
        self.arguments().position(|other| other == argument).map(|place| place + 1)
    }

    /// Its level: 1, 2 or 3.
    #[inline(always)]
    pub const fn level(self) -> u8 {
        1 + (self as u8 >= Routine::Gemv as u8) as u8 + (self as u8 >= Routine::Gemm as u8) as u8
    }
}
