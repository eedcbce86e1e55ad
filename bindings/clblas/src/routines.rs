//! The signatures, up to the queues and events that end each. The arguments have the names that
//! `Routine::arguments` gives them, and each buffer but `scratch` has an offset.

use std::ffi::c_int;

use cl3::types::{cl_command_queue, cl_event, cl_mem, cl_uint};
use warpwright_blas::{Address, Call, Routine};

use crate::calls::{self, Queues};
use crate::status::Status;
use crate::values::{C32, C64, Code, Element, WaitList, size};

export! {
    Swap (n x offx incx y offy incy)
        { clblasSswap: f32, clblasDswap: f64, clblasCswap: C32, clblasZswap: C64 }
    Scal (n alpha x offx incx) { clblasSscal: f32, clblasDscal: f64, clblasCscal: C32, clblasZscal: C64 }
    RealScal (n real_alpha x offx incx) { clblasCsscal: C32, clblasZdscal: C64 }
    Copy (n x offx incx y offy incy)
        { clblasScopy: f32, clblasDcopy: f64, clblasCcopy: C32, clblasZcopy: C64 }
    Axpy (n alpha x offx incx y offy incy)
        { clblasSaxpy: f32, clblasDaxpy: f64, clblasCaxpy: C32, clblasZaxpy: C64 }
    Dot (n result offresult x offx incx y offy incy scratch)
        { clblasSdot: f32, clblasDdot: f64, clblasCdotu: C32, clblasZdotu: C64 }
    Dotc (n result offresult x offx incx y offy incy scratch) { clblasCdotc: C32, clblasZdotc: C64 }
    Rotg (a offa b offb c offc result offresult)
        { clblasSrotg: f32, clblasDrotg: f64, clblasCrotg: C32, clblasZrotg: C64 }
    Rotmg (a offa b offb x offx y offy result offresult) { clblasSrotmg: f32, clblasDrotmg: f64 }
    Rot (n x offx incx y offy incy real_alpha real_beta)
        { clblasSrot: f32, clblasDrot: f64, clblasCsrot: C32, clblasZdrot: C64 }
    Rotm (n x offx incx y offy incy a offa) { clblasSrotm: f32, clblasDrotm: f64 }
    Nrm2 (n result offresult x offx incx scratch)
        { clblasSnrm2: f32, clblasDnrm2: f64, clblasScnrm2: C32, clblasDznrm2: C64 }
    Asum (n result offresult x offx incx scratch)
        { clblasSasum: f32, clblasDasum: f64, clblasScasum: C32, clblasDzasum: C64 }
    Iamax (n result offresult x offx incx scratch)
        { clblasiSamax: f32, clblasiDamax: f64, clblasiCamax: C32, clblasiZamax: C64 }

    Gemv (order transa m n alpha a offa lda x offx incx beta y offy incy)
        { clblasSgemv: f32, clblasDgemv: f64, clblasCgemv: C32, clblasZgemv: C64 }
    Gbmv (order transa m n kl ku alpha a offa lda x offx incx beta y offy incy)
        { clblasSgbmv: f32, clblasDgbmv: f64, clblasCgbmv: C32, clblasZgbmv: C64 }
    Symv (order uplo n alpha a offa lda x offx incx beta y offy incy)
        { clblasSsymv: f32, clblasDsymv: f64, clblasChemv: C32, clblasZhemv: C64 }
    Sbmv (order uplo n k alpha a offa lda x offx incx beta y offy incy)
        { clblasSsbmv: f32, clblasDsbmv: f64, clblasChbmv: C32, clblasZhbmv: C64 }
    Spmv (order uplo n alpha a offa x offx incx beta y offy incy)
        { clblasSspmv: f32, clblasDspmv: f64, clblasChpmv: C32, clblasZhpmv: C64 }
    Trmv (order uplo transa diag n a offa lda x offx incx scratch)
        { clblasStrmv: f32, clblasDtrmv: f64, clblasCtrmv: C32, clblasZtrmv: C64 }
    Tbmv (order uplo transa diag n k a offa lda x offx incx scratch)
        { clblasStbmv: f32, clblasDtbmv: f64, clblasCtbmv: C32, clblasZtbmv: C64 }
    Tpmv (order uplo transa diag n a offa x offx incx scratch)
        { clblasStpmv: f32, clblasDtpmv: f64, clblasCtpmv: C32, clblasZtpmv: C64 }
    Trsv (order uplo transa diag n a offa lda x offx incx)
        { clblasStrsv: f32, clblasDtrsv: f64, clblasCtrsv: C32, clblasZtrsv: C64 }
    Tbsv (order uplo transa diag n k a offa lda x offx incx)
        { clblasStbsv: f32, clblasDtbsv: f64, clblasCtbsv: C32, clblasZtbsv: C64 }
    Tpsv (order uplo transa diag n a offa x offx incx)
        { clblasStpsv: f32, clblasDtpsv: f64, clblasCtpsv: C32, clblasZtpsv: C64 }
    Ger (order m n alpha x offx incx y offy incy a offa lda)
        { clblasSger: f32, clblasDger: f64, clblasCgeru: C32, clblasZgeru: C64 }
    Gerc (order m n alpha x offx incx y offy incy a offa lda) { clblasCgerc: C32, clblasZgerc: C64 }
    Syr (order uplo n real_alpha x offx incx a offa lda)
        { clblasSsyr: f32, clblasDsyr: f64, clblasCher: C32, clblasZher: C64 }
    Spr (order uplo n real_alpha x offx incx a offa)
        { clblasSspr: f32, clblasDspr: f64, clblasChpr: C32, clblasZhpr: C64 }
    Syr2 (order uplo n alpha x offx incx y offy incy a offa lda)
        { clblasSsyr2: f32, clblasDsyr2: f64, clblasCher2: C32, clblasZher2: C64 }
    Spr2 (order uplo n alpha x offx incx y offy incy a offa)
        { clblasSspr2: f32, clblasDspr2: f64, clblasChpr2: C32, clblasZhpr2: C64 }

    Gemm (order transa transb m n k alpha a offa lda b offb ldb beta c offc ldc)
        { clblasSgemm: f32, clblasDgemm: f64, clblasCgemm: C32, clblasZgemm: C64 }
    Symm (order side uplo m n alpha a offa lda b offb ldb beta c offc ldc)
        { clblasSsymm: f32, clblasDsymm: f64, clblasCsymm: C32, clblasZsymm: C64 }
    Hemm (order side uplo m n alpha a offa lda b offb ldb beta c offc ldc)
        { clblasChemm: C32, clblasZhemm: C64 }
    Trmm (order side uplo transa diag m n alpha a offa lda b offb ldb)
        { clblasStrmm: f32, clblasDtrmm: f64, clblasCtrmm: C32, clblasZtrmm: C64 }
    Trsm (order side uplo transa diag m n alpha a offa lda b offb ldb)
        { clblasStrsm: f32, clblasDtrsm: f64, clblasCtrsm: C32, clblasZtrsm: C64 }
    Syrk (order uplo transa n k alpha a offa lda beta c offc ldc)
        { clblasSsyrk: f32, clblasDsyrk: f64, clblasCsyrk: C32, clblasZsyrk: C64 }
    Herk (order uplo transa n k real_alpha a offa lda real_beta c offc ldc)
        { clblasCherk: C32, clblasZherk: C64 }
    Syr2k (order uplo transa n k alpha a offa lda b offb ldb beta c offc ldc)
        { clblasSsyr2k: f32, clblasDsyr2k: f64, clblasCsyr2k: C32, clblasZsyr2k: C64 }
    Her2k (order uplo transa n k alpha a offa lda b offb ldb real_beta c offc ldc)
        { clblasCher2k: C32, clblasZher2k: C64 }
}
