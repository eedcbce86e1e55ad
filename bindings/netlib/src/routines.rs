//! The signatures. The arguments have the names that `Routine::arguments` gives them.
//!
//! `T` is the type of the elements, and `R` that of their real parts.

use warpwright_blas::{Call, Operand, Routine};

use crate::values::{Apart, ByAddress, C32, C64, Code, Element, Letter, Read, Returned};
use crate::{device, errors};

export! { [fortran cblas]
    Swap (n x incx y incy) { sswap: f32, dswap: f64, cswap: C32, zswap: C64 }
    Scal (n alpha x incx) { sscal: f32, dscal: f64, cscal: C32, zscal: C64 }
    RealScal (n real_alpha x incx) { csscal: C32, zdscal: C64 }
    Copy (n x incx y incy) { scopy: f32, dcopy: f64, ccopy: C32, zcopy: C64 }
    Axpy (n alpha x incx y incy) { saxpy: f32, daxpy: f64, caxpy: C32, zaxpy: C64 }
    Dot (n x incx y incy -> T) { sdot: f32, ddot: f64 }
    Dsdot (n x incx y incy -> f64) { dsdot: f32 }
    Sdsdot (n alpha x incx y incy -> f32) { sdsdot: f32 }
    Rotg (a b c result) { srotg: f32, drotg: f64, crotg: C32, zrotg: C64 }
    Rotmg (a b x y1 result) { srotmg: f32, drotmg: f64 }
    Rot (n x incx y incy real_alpha real_beta) { srot: f32, drot: f64, csrot: C32, zdrot: C64 }
    Rotm (n x incx y incy a) { srotm: f32, drotm: f64 }
    Nrm2 (n x incx -> R) { snrm2: f32, dnrm2: f64, scnrm2: C32, dznrm2: C64 }
    Asum (n x incx -> R) { sasum: f32, dasum: f64, scasum: C32, dzasum: C64 }
    Iamax (n x incx -> i64) { isamax: f32, idamax: f64, icamax: C32, izamax: C64 }
}

// Fortran returns a complex number, and CBLAS stores it.
export! { [fortran]
    Dot (n x incx y incy -> T) { cdotu: C32, zdotu: C64 }
    Dotc (n x incx y incy -> T) { cdotc: C32, zdotc: C64 }
}
export! { [cblas]
    Dot (n x incx y incy result) { cdotu_sub: C32, zdotu_sub: C64 }
    Dotc (n x incx y incy result) { cdotc_sub: C32, zdotc_sub: C64 }
}

export! { [fortran cblas_with_order]
    Gemv (transa m n alpha a lda x incx beta y incy) { sgemv: f32, dgemv: f64, cgemv: C32, zgemv: C64 }
    Gbmv (transa m n kl ku alpha a lda x incx beta y incy)
        { sgbmv: f32, dgbmv: f64, cgbmv: C32, zgbmv: C64 }
    Symv (uplo n alpha a lda x incx beta y incy) { ssymv: f32, dsymv: f64, chemv: C32, zhemv: C64 }
    Sbmv (uplo n k alpha a lda x incx beta y incy) { ssbmv: f32, dsbmv: f64, chbmv: C32, zhbmv: C64 }
    Spmv (uplo n alpha a x incx beta y incy) { sspmv: f32, dspmv: f64, chpmv: C32, zhpmv: C64 }
    Trmv (uplo transa diag n a lda x incx) { strmv: f32, dtrmv: f64, ctrmv: C32, ztrmv: C64 }
    Tbmv (uplo transa diag n k a lda x incx) { stbmv: f32, dtbmv: f64, ctbmv: C32, ztbmv: C64 }
    Tpmv (uplo transa diag n a x incx) { stpmv: f32, dtpmv: f64, ctpmv: C32, ztpmv: C64 }
    Trsv (uplo transa diag n a lda x incx) { strsv: f32, dtrsv: f64, ctrsv: C32, ztrsv: C64 }
    Tbsv (uplo transa diag n k a lda x incx) { stbsv: f32, dtbsv: f64, ctbsv: C32, ztbsv: C64 }
    Tpsv (uplo transa diag n a x incx) { stpsv: f32, dtpsv: f64, ctpsv: C32, ztpsv: C64 }
    Ger (m n alpha x incx y incy a lda) { sger: f32, dger: f64, cgeru: C32, zgeru: C64 }
    Gerc (m n alpha x incx y incy a lda) { cgerc: C32, zgerc: C64 }
    Syr (uplo n real_alpha x incx a lda) { ssyr: f32, dsyr: f64, cher: C32, zher: C64 }
    Spr (uplo n real_alpha x incx a) { sspr: f32, dspr: f64, chpr: C32, zhpr: C64 }
    Syr2 (uplo n alpha x incx y incy a lda) { ssyr2: f32, dsyr2: f64, cher2: C32, zher2: C64 }
    Spr2 (uplo n alpha x incx y incy a) { sspr2: f32, dspr2: f64, chpr2: C32, zhpr2: C64 }

    Gemm (transa transb m n k alpha a lda b ldb beta c ldc)
        { sgemm: f32, dgemm: f64, cgemm: C32, zgemm: C64 }
    GemmBatched (transa transb m n k alpha a lda stridea b ldb strideb beta c ldc stridec batch)
        { sgemm_batch_strided: f32, dgemm_batch_strided: f64,
          cgemm_batch_strided: C32, zgemm_batch_strided: C64 }
    Symm (side uplo m n alpha a lda b ldb beta c ldc) { ssymm: f32, dsymm: f64, csymm: C32, zsymm: C64 }
    Hemm (side uplo m n alpha a lda b ldb beta c ldc) { chemm: C32, zhemm: C64 }
    Trmm (side uplo transa diag m n alpha a lda b ldb) { strmm: f32, dtrmm: f64, ctrmm: C32, ztrmm: C64 }
    Trsm (side uplo transa diag m n alpha a lda b ldb) { strsm: f32, dtrsm: f64, ctrsm: C32, ztrsm: C64 }
    Syrk (uplo transa n k alpha a lda beta c ldc) { ssyrk: f32, dsyrk: f64, csyrk: C32, zsyrk: C64 }
    Herk (uplo transa n k real_alpha a lda real_beta c ldc) { cherk: C32, zherk: C64 }
    Syr2k (uplo transa n k alpha a lda b ldb beta c ldc)
        { ssyr2k: f32, dsyr2k: f64, csyr2k: C32, zsyr2k: C64 }
    Her2k (uplo transa n k alpha a lda b ldb real_beta c ldc) { cher2k: C32, zher2k: C64 }
}
