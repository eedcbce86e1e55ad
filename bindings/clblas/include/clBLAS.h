/* Warpwright's libclBLAS.so.2: the interface of clBLAS 2.12.
 *
 * Offsets, strides and sizes count elements. With a negative increment, an offset still names the
 * lowest address. A `scratch` buffer is never used, and may be null.
 */

#ifndef CLBLAS_H_
#define CLBLAS_H_

#include <CL/cl.h>

#include "clBLAS-complex.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum clblasOrder_ { clblasRowMajor, clblasColumnMajor } clblasOrder;
typedef enum clblasTranspose_ { clblasNoTrans, clblasTrans, clblasConjTrans } clblasTranspose;
typedef enum clblasUplo_ { clblasUpper, clblasLower } clblasUplo;
typedef enum clblasDiag_ { clblasUnit, clblasNonUnit } clblasDiag;
typedef enum clblasSide_ { clblasLeft, clblasRight } clblasSide;

/* Any other code of OpenCL's passes through. */
typedef enum clblasStatus_ {
    clblasSuccess = CL_SUCCESS,
    clblasCompilerNotAvailable = CL_COMPILER_NOT_AVAILABLE,
    clblasOutOfResources = CL_OUT_OF_RESOURCES,
    clblasOutOfHostMemory = CL_OUT_OF_HOST_MEMORY,
    clblasBuildProgramFailure = CL_BUILD_PROGRAM_FAILURE,
    clblasInvalidValue = CL_INVALID_VALUE,
    clblasInvalidDevice = CL_INVALID_DEVICE,
    clblasInvalidContext = CL_INVALID_CONTEXT,
    clblasInvalidCommandQueue = CL_INVALID_COMMAND_QUEUE,
    clblasInvalidMemObject = CL_INVALID_MEM_OBJECT,
    clblasInvalidEventWaitList = CL_INVALID_EVENT_WAIT_LIST,
    clblasInvalidOperation = CL_INVALID_OPERATION,
    clblasNotImplemented = -1024,
    clblasNotInitialized = -1023,
    clblasInvalidMatA = -1022,
    clblasInvalidMatB = -1021,
    clblasInvalidMatC = -1020,
    clblasInvalidVecX = -1019,
    clblasInvalidVecY = -1018,
    clblasInvalidDim = -1017,
    clblasInvalidLeadDimA = -1016,
    clblasInvalidLeadDimB = -1015,
    clblasInvalidLeadDimC = -1014,
    clblasInvalidIncX = -1013,
    clblasInvalidIncY = -1012,
    clblasInsufficientMemMatA = -1011,
    clblasInsufficientMemMatB = -1010,
    clblasInsufficientMemMatC = -1009,
    clblasInsufficientMemVecX = -1008,
    clblasInsufficientMemVecY = -1007
} clblasStatus;

/* The arguments that end every BLAS routine's. The work goes on the first queue, after the events of
 * the wait list. Unless `events` is null, `events[0]` gets one event for all of it, which the caller
 * releases. */
#define CLBLAS_QUEUES                                                                         \
    cl_uint queueCount, cl_command_queue *queues, cl_uint waitCount, const cl_event *waitList, \
        cl_event *events

/* The same for the functions that copy and fill. Those without `Async` return when they are done. */
#define CLBLAS_QUEUE cl_command_queue queue, cl_uint waitCount, const cl_event *waitList

clblasStatus clblasGetVersion(cl_uint *major, cl_uint *minor, cl_uint *patch);

/* Comes before any BLAS routine but GEMM. It may be repeated. */
clblasStatus clblasSetup(void);

/* Releases all kernels, and with them the references to the contexts that calls have used. */
void clblasTeardown(void);

/* Level 1 */

clblasStatus clblasSswap(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    CLBLAS_QUEUES);
clblasStatus clblasDswap(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    CLBLAS_QUEUES);
clblasStatus clblasCswap(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    CLBLAS_QUEUES);
clblasStatus clblasZswap(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    CLBLAS_QUEUES);

clblasStatus clblasSscal(size_t n, cl_float alpha, cl_mem x, size_t offx, int incx, CLBLAS_QUEUES);
clblasStatus clblasDscal(size_t n, cl_double alpha, cl_mem x, size_t offx, int incx, CLBLAS_QUEUES);
clblasStatus clblasCscal(size_t n, FloatComplex alpha, cl_mem x, size_t offx, int incx,
    CLBLAS_QUEUES);
clblasStatus clblasZscal(size_t n, DoubleComplex alpha, cl_mem x, size_t offx, int incx,
    CLBLAS_QUEUES);

clblasStatus clblasCsscal(size_t n, cl_float alpha, cl_mem x, size_t offx, int incx, CLBLAS_QUEUES);
clblasStatus clblasZdscal(size_t n, cl_double alpha, cl_mem x, size_t offx, int incx,
    CLBLAS_QUEUES);

clblasStatus clblasScopy(size_t n, const cl_mem x, size_t offx, int incx, cl_mem y, size_t offy,
    int incy, CLBLAS_QUEUES);
clblasStatus clblasDcopy(size_t n, const cl_mem x, size_t offx, int incx, cl_mem y, size_t offy,
    int incy, CLBLAS_QUEUES);
clblasStatus clblasCcopy(size_t n, const cl_mem x, size_t offx, int incx, cl_mem y, size_t offy,
    int incy, CLBLAS_QUEUES);
clblasStatus clblasZcopy(size_t n, const cl_mem x, size_t offx, int incx, cl_mem y, size_t offy,
    int incy, CLBLAS_QUEUES);

clblasStatus clblasSaxpy(size_t n, cl_float alpha, const cl_mem x, size_t offx, int incx, cl_mem y,
    size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasDaxpy(size_t n, cl_double alpha, const cl_mem x, size_t offx, int incx, cl_mem y,
    size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasCaxpy(size_t n, FloatComplex alpha, const cl_mem x, size_t offx, int incx,
    cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasZaxpy(size_t n, DoubleComplex alpha, const cl_mem x, size_t offx, int incx,
    cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);

clblasStatus clblasSdot(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, const cl_mem y, size_t offy, int incy, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasDdot(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, const cl_mem y, size_t offy, int incy, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasCdotu(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, const cl_mem y, size_t offy, int incy, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasZdotu(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, const cl_mem y, size_t offy, int incy, cl_mem scratch, CLBLAS_QUEUES);

clblasStatus clblasCdotc(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, const cl_mem y, size_t offy, int incy, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasZdotc(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, const cl_mem y, size_t offy, int incy, cl_mem scratch, CLBLAS_QUEUES);

clblasStatus clblasSrotg(cl_mem a, size_t offa, cl_mem b, size_t offb, cl_mem c, size_t offc,
    cl_mem s, size_t offs, CLBLAS_QUEUES);
clblasStatus clblasDrotg(cl_mem a, size_t offa, cl_mem b, size_t offb, cl_mem c, size_t offc,
    cl_mem s, size_t offs, CLBLAS_QUEUES);
clblasStatus clblasCrotg(cl_mem a, size_t offa, cl_mem b, size_t offb, cl_mem c, size_t offc,
    cl_mem s, size_t offs, CLBLAS_QUEUES);
clblasStatus clblasZrotg(cl_mem a, size_t offa, cl_mem b, size_t offb, cl_mem c, size_t offc,
    cl_mem s, size_t offs, CLBLAS_QUEUES);

clblasStatus clblasSrotmg(cl_mem d1, size_t offd1, cl_mem d2, size_t offd2, cl_mem x1, size_t offx1,
    const cl_mem y1, size_t offy1, cl_mem param, size_t offparam, CLBLAS_QUEUES);
clblasStatus clblasDrotmg(cl_mem d1, size_t offd1, cl_mem d2, size_t offd2, cl_mem x1, size_t offx1,
    const cl_mem y1, size_t offy1, cl_mem param, size_t offparam, CLBLAS_QUEUES);

clblasStatus clblasSrot(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    cl_float c, cl_float s, CLBLAS_QUEUES);
clblasStatus clblasDrot(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    cl_double c, cl_double s, CLBLAS_QUEUES);
clblasStatus clblasCsrot(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    cl_float c, cl_float s, CLBLAS_QUEUES);
clblasStatus clblasZdrot(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    cl_double c, cl_double s, CLBLAS_QUEUES);

clblasStatus clblasSrotm(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    const cl_mem param, size_t offparam, CLBLAS_QUEUES);
clblasStatus clblasDrotm(size_t n, cl_mem x, size_t offx, int incx, cl_mem y, size_t offy, int incy,
    const cl_mem param, size_t offparam, CLBLAS_QUEUES);

clblasStatus clblasSnrm2(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasDnrm2(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasScnrm2(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasDznrm2(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);

clblasStatus clblasSasum(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasDasum(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasScasum(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasDzasum(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);

clblasStatus clblasiSamax(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasiDamax(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasiCamax(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasiZamax(size_t n, cl_mem result, size_t offresult, const cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);

/* Level 2 */

clblasStatus clblasSgemv(clblasOrder order, clblasTranspose transa, size_t m, size_t n,
    cl_float alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx, int incx,
    cl_float beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasDgemv(clblasOrder order, clblasTranspose transa, size_t m, size_t n,
    cl_double alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx, int incx,
    cl_double beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasCgemv(clblasOrder order, clblasTranspose transa, size_t m, size_t n,
    FloatComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx,
    int incx, FloatComplex beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasZgemv(clblasOrder order, clblasTranspose transa, size_t m, size_t n,
    DoubleComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx,
    int incx, DoubleComplex beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);

clblasStatus clblasSgbmv(clblasOrder order, clblasTranspose transa, size_t m, size_t n, size_t kl,
    size_t ku, cl_float alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx,
    int incx, cl_float beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasDgbmv(clblasOrder order, clblasTranspose transa, size_t m, size_t n, size_t kl,
    size_t ku, cl_double alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem x,
    size_t offx, int incx, cl_double beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasCgbmv(clblasOrder order, clblasTranspose transa, size_t m, size_t n, size_t kl,
    size_t ku, FloatComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem x,
    size_t offx, int incx, FloatComplex beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasZgbmv(clblasOrder order, clblasTranspose transa, size_t m, size_t n, size_t kl,
    size_t ku, DoubleComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem x,
    size_t offx, int incx, DoubleComplex beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);

clblasStatus clblasSsymv(clblasOrder order, clblasUplo uplo, size_t n, cl_float alpha,
    const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx, int incx, cl_float beta,
    cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasDsymv(clblasOrder order, clblasUplo uplo, size_t n, cl_double alpha,
    const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx, int incx, cl_double beta,
    cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasChemv(clblasOrder order, clblasUplo uplo, size_t n, FloatComplex alpha,
    const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx, int incx,
    FloatComplex beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasZhemv(clblasOrder order, clblasUplo uplo, size_t n, DoubleComplex alpha,
    const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx, int incx,
    DoubleComplex beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);

clblasStatus clblasSsbmv(clblasOrder order, clblasUplo uplo, size_t n, size_t k, cl_float alpha,
    const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx, int incx, cl_float beta,
    cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasDsbmv(clblasOrder order, clblasUplo uplo, size_t n, size_t k, cl_double alpha,
    const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx, int incx, cl_double beta,
    cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasChbmv(clblasOrder order, clblasUplo uplo, size_t n, size_t k, FloatComplex alpha,
    const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx, int incx,
    FloatComplex beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasZhbmv(clblasOrder order, clblasUplo uplo, size_t n, size_t k,
    DoubleComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem x, size_t offx,
    int incx, DoubleComplex beta, cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);

clblasStatus clblasSspmv(clblasOrder order, clblasUplo uplo, size_t n, cl_float alpha,
    const cl_mem a, size_t offa, const cl_mem x, size_t offx, int incx, cl_float beta, cl_mem y,
    size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasDspmv(clblasOrder order, clblasUplo uplo, size_t n, cl_double alpha,
    const cl_mem a, size_t offa, const cl_mem x, size_t offx, int incx, cl_double beta, cl_mem y,
    size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasChpmv(clblasOrder order, clblasUplo uplo, size_t n, FloatComplex alpha,
    const cl_mem a, size_t offa, const cl_mem x, size_t offx, int incx, FloatComplex beta, cl_mem y,
    size_t offy, int incy, CLBLAS_QUEUES);
clblasStatus clblasZhpmv(clblasOrder order, clblasUplo uplo, size_t n, DoubleComplex alpha,
    const cl_mem a, size_t offa, const cl_mem x, size_t offx, int incx, DoubleComplex beta,
    cl_mem y, size_t offy, int incy, CLBLAS_QUEUES);

clblasStatus clblasStrmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, size_t lda, cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasDtrmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, size_t lda, cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasCtrmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, size_t lda, cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasZtrmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, size_t lda, cl_mem x, size_t offx,
    int incx, cl_mem scratch, CLBLAS_QUEUES);

clblasStatus clblasStbmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, size_t k, const cl_mem a, size_t offa, size_t lda, cl_mem x,
    size_t offx, int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasDtbmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, size_t k, const cl_mem a, size_t offa, size_t lda, cl_mem x,
    size_t offx, int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasCtbmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, size_t k, const cl_mem a, size_t offa, size_t lda, cl_mem x,
    size_t offx, int incx, cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasZtbmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, size_t k, const cl_mem a, size_t offa, size_t lda, cl_mem x,
    size_t offx, int incx, cl_mem scratch, CLBLAS_QUEUES);

clblasStatus clblasStpmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, cl_mem x, size_t offx, int incx,
    cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasDtpmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, cl_mem x, size_t offx, int incx,
    cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasCtpmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, cl_mem x, size_t offx, int incx,
    cl_mem scratch, CLBLAS_QUEUES);
clblasStatus clblasZtpmv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, cl_mem x, size_t offx, int incx,
    cl_mem scratch, CLBLAS_QUEUES);

clblasStatus clblasStrsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, size_t lda, cl_mem x, size_t offx,
    int incx, CLBLAS_QUEUES);
clblasStatus clblasDtrsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, size_t lda, cl_mem x, size_t offx,
    int incx, CLBLAS_QUEUES);
clblasStatus clblasCtrsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, size_t lda, cl_mem x, size_t offx,
    int incx, CLBLAS_QUEUES);
clblasStatus clblasZtrsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, size_t lda, cl_mem x, size_t offx,
    int incx, CLBLAS_QUEUES);

clblasStatus clblasStbsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, size_t k, const cl_mem a, size_t offa, size_t lda, cl_mem x,
    size_t offx, int incx, CLBLAS_QUEUES);
clblasStatus clblasDtbsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, size_t k, const cl_mem a, size_t offa, size_t lda, cl_mem x,
    size_t offx, int incx, CLBLAS_QUEUES);
clblasStatus clblasCtbsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, size_t k, const cl_mem a, size_t offa, size_t lda, cl_mem x,
    size_t offx, int incx, CLBLAS_QUEUES);
clblasStatus clblasZtbsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, size_t k, const cl_mem a, size_t offa, size_t lda, cl_mem x,
    size_t offx, int incx, CLBLAS_QUEUES);

clblasStatus clblasStpsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, cl_mem x, size_t offx, int incx,
    CLBLAS_QUEUES);
clblasStatus clblasDtpsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, cl_mem x, size_t offx, int incx,
    CLBLAS_QUEUES);
clblasStatus clblasCtpsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, cl_mem x, size_t offx, int incx,
    CLBLAS_QUEUES);
clblasStatus clblasZtpsv(clblasOrder order, clblasUplo uplo, clblasTranspose transa,
    clblasDiag diag, size_t n, const cl_mem a, size_t offa, cl_mem x, size_t offx, int incx,
    CLBLAS_QUEUES);

clblasStatus clblasSger(clblasOrder order, size_t m, size_t n, cl_float alpha, const cl_mem x,
    size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a, size_t offa, size_t lda,
    CLBLAS_QUEUES);
clblasStatus clblasDger(clblasOrder order, size_t m, size_t n, cl_double alpha, const cl_mem x,
    size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a, size_t offa, size_t lda,
    CLBLAS_QUEUES);
clblasStatus clblasCgeru(clblasOrder order, size_t m, size_t n, FloatComplex alpha, const cl_mem x,
    size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a, size_t offa, size_t lda,
    CLBLAS_QUEUES);
clblasStatus clblasZgeru(clblasOrder order, size_t m, size_t n, DoubleComplex alpha, const cl_mem x,
    size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a, size_t offa, size_t lda,
    CLBLAS_QUEUES);

clblasStatus clblasCgerc(clblasOrder order, size_t m, size_t n, FloatComplex alpha, const cl_mem x,
    size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a, size_t offa, size_t lda,
    CLBLAS_QUEUES);
clblasStatus clblasZgerc(clblasOrder order, size_t m, size_t n, DoubleComplex alpha, const cl_mem x,
    size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a, size_t offa, size_t lda,
    CLBLAS_QUEUES);

clblasStatus clblasSsyr(clblasOrder order, clblasUplo uplo, size_t n, cl_float alpha,
    const cl_mem x, size_t offx, int incx, cl_mem a, size_t offa, size_t lda, CLBLAS_QUEUES);
clblasStatus clblasDsyr(clblasOrder order, clblasUplo uplo, size_t n, cl_double alpha,
    const cl_mem x, size_t offx, int incx, cl_mem a, size_t offa, size_t lda, CLBLAS_QUEUES);
clblasStatus clblasCher(clblasOrder order, clblasUplo uplo, size_t n, cl_float alpha,
    const cl_mem x, size_t offx, int incx, cl_mem a, size_t offa, size_t lda, CLBLAS_QUEUES);
clblasStatus clblasZher(clblasOrder order, clblasUplo uplo, size_t n, cl_double alpha,
    const cl_mem x, size_t offx, int incx, cl_mem a, size_t offa, size_t lda, CLBLAS_QUEUES);

clblasStatus clblasSspr(clblasOrder order, clblasUplo uplo, size_t n, cl_float alpha,
    const cl_mem x, size_t offx, int incx, cl_mem a, size_t offa, CLBLAS_QUEUES);
clblasStatus clblasDspr(clblasOrder order, clblasUplo uplo, size_t n, cl_double alpha,
    const cl_mem x, size_t offx, int incx, cl_mem a, size_t offa, CLBLAS_QUEUES);
clblasStatus clblasChpr(clblasOrder order, clblasUplo uplo, size_t n, cl_float alpha,
    const cl_mem x, size_t offx, int incx, cl_mem a, size_t offa, CLBLAS_QUEUES);
clblasStatus clblasZhpr(clblasOrder order, clblasUplo uplo, size_t n, cl_double alpha,
    const cl_mem x, size_t offx, int incx, cl_mem a, size_t offa, CLBLAS_QUEUES);

clblasStatus clblasSsyr2(clblasOrder order, clblasUplo uplo, size_t n, cl_float alpha,
    const cl_mem x, size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a,
    size_t offa, size_t lda, CLBLAS_QUEUES);
clblasStatus clblasDsyr2(clblasOrder order, clblasUplo uplo, size_t n, cl_double alpha,
    const cl_mem x, size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a,
    size_t offa, size_t lda, CLBLAS_QUEUES);
clblasStatus clblasCher2(clblasOrder order, clblasUplo uplo, size_t n, FloatComplex alpha,
    const cl_mem x, size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a,
    size_t offa, size_t lda, CLBLAS_QUEUES);
clblasStatus clblasZher2(clblasOrder order, clblasUplo uplo, size_t n, DoubleComplex alpha,
    const cl_mem x, size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a,
    size_t offa, size_t lda, CLBLAS_QUEUES);

clblasStatus clblasSspr2(clblasOrder order, clblasUplo uplo, size_t n, cl_float alpha,
    const cl_mem x, size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a,
    size_t offa, CLBLAS_QUEUES);
clblasStatus clblasDspr2(clblasOrder order, clblasUplo uplo, size_t n, cl_double alpha,
    const cl_mem x, size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a,
    size_t offa, CLBLAS_QUEUES);
clblasStatus clblasChpr2(clblasOrder order, clblasUplo uplo, size_t n, FloatComplex alpha,
    const cl_mem x, size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a,
    size_t offa, CLBLAS_QUEUES);
clblasStatus clblasZhpr2(clblasOrder order, clblasUplo uplo, size_t n, DoubleComplex alpha,
    const cl_mem x, size_t offx, int incx, const cl_mem y, size_t offy, int incy, cl_mem a,
    size_t offa, CLBLAS_QUEUES);

/* Level 3 */

clblasStatus clblasSgemm(clblasOrder order, clblasTranspose transa, clblasTranspose transb,
    size_t m, size_t n, size_t k, cl_float alpha, const cl_mem a, size_t offa, size_t lda,
    const cl_mem b, size_t offb, size_t ldb, cl_float beta, cl_mem c, size_t offc, size_t ldc,
    CLBLAS_QUEUES);
clblasStatus clblasDgemm(clblasOrder order, clblasTranspose transa, clblasTranspose transb,
    size_t m, size_t n, size_t k, cl_double alpha, const cl_mem a, size_t offa, size_t lda,
    const cl_mem b, size_t offb, size_t ldb, cl_double beta, cl_mem c, size_t offc, size_t ldc,
    CLBLAS_QUEUES);
clblasStatus clblasCgemm(clblasOrder order, clblasTranspose transa, clblasTranspose transb,
    size_t m, size_t n, size_t k, FloatComplex alpha, const cl_mem a, size_t offa, size_t lda,
    const cl_mem b, size_t offb, size_t ldb, FloatComplex beta, cl_mem c, size_t offc, size_t ldc,
    CLBLAS_QUEUES);
clblasStatus clblasZgemm(clblasOrder order, clblasTranspose transa, clblasTranspose transb,
    size_t m, size_t n, size_t k, DoubleComplex alpha, const cl_mem a, size_t offa, size_t lda,
    const cl_mem b, size_t offb, size_t ldb, DoubleComplex beta, cl_mem c, size_t offc, size_t ldc,
    CLBLAS_QUEUES);

clblasStatus clblasSsymm(clblasOrder order, clblasSide side, clblasUplo uplo, size_t m, size_t n,
    cl_float alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b, size_t offb,
    size_t ldb, cl_float beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasDsymm(clblasOrder order, clblasSide side, clblasUplo uplo, size_t m, size_t n,
    cl_double alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b, size_t offb,
    size_t ldb, cl_double beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasCsymm(clblasOrder order, clblasSide side, clblasUplo uplo, size_t m, size_t n,
    FloatComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b, size_t offb,
    size_t ldb, FloatComplex beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasZsymm(clblasOrder order, clblasSide side, clblasUplo uplo, size_t m, size_t n,
    DoubleComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b, size_t offb,
    size_t ldb, DoubleComplex beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);

clblasStatus clblasChemm(clblasOrder order, clblasSide side, clblasUplo uplo, size_t m, size_t n,
    FloatComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b, size_t offb,
    size_t ldb, FloatComplex beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasZhemm(clblasOrder order, clblasSide side, clblasUplo uplo, size_t m, size_t n,
    DoubleComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b, size_t offb,
    size_t ldb, DoubleComplex beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);

clblasStatus clblasStrmm(clblasOrder order, clblasSide side, clblasUplo uplo,
    clblasTranspose transa, clblasDiag diag, size_t m, size_t n, cl_float alpha, const cl_mem a,
    size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUES);
clblasStatus clblasDtrmm(clblasOrder order, clblasSide side, clblasUplo uplo,
    clblasTranspose transa, clblasDiag diag, size_t m, size_t n, cl_double alpha, const cl_mem a,
    size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUES);
clblasStatus clblasCtrmm(clblasOrder order, clblasSide side, clblasUplo uplo,
    clblasTranspose transa, clblasDiag diag, size_t m, size_t n, FloatComplex alpha, const cl_mem a,
    size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUES);
clblasStatus clblasZtrmm(clblasOrder order, clblasSide side, clblasUplo uplo,
    clblasTranspose transa, clblasDiag diag, size_t m, size_t n, DoubleComplex alpha,
    const cl_mem a, size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUES);

clblasStatus clblasStrsm(clblasOrder order, clblasSide side, clblasUplo uplo,
    clblasTranspose transa, clblasDiag diag, size_t m, size_t n, cl_float alpha, const cl_mem a,
    size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUES);
clblasStatus clblasDtrsm(clblasOrder order, clblasSide side, clblasUplo uplo,
    clblasTranspose transa, clblasDiag diag, size_t m, size_t n, cl_double alpha, const cl_mem a,
    size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUES);
clblasStatus clblasCtrsm(clblasOrder order, clblasSide side, clblasUplo uplo,
    clblasTranspose transa, clblasDiag diag, size_t m, size_t n, FloatComplex alpha, const cl_mem a,
    size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUES);
clblasStatus clblasZtrsm(clblasOrder order, clblasSide side, clblasUplo uplo,
    clblasTranspose transa, clblasDiag diag, size_t m, size_t n, DoubleComplex alpha,
    const cl_mem a, size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUES);

clblasStatus clblasSsyrk(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, cl_float alpha, const cl_mem a, size_t offa, size_t lda, cl_float beta, cl_mem c,
    size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasDsyrk(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, cl_double alpha, const cl_mem a, size_t offa, size_t lda, cl_double beta, cl_mem c,
    size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasCsyrk(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, FloatComplex alpha, const cl_mem a, size_t offa, size_t lda, FloatComplex beta,
    cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasZsyrk(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, DoubleComplex alpha, const cl_mem a, size_t offa, size_t lda, DoubleComplex beta,
    cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);

clblasStatus clblasCherk(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, cl_float alpha, const cl_mem a, size_t offa, size_t lda, cl_float beta, cl_mem c,
    size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasZherk(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, cl_double alpha, const cl_mem a, size_t offa, size_t lda, cl_double beta, cl_mem c,
    size_t offc, size_t ldc, CLBLAS_QUEUES);

clblasStatus clblasSsyr2k(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, cl_float alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b, size_t offb,
    size_t ldb, cl_float beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasDsyr2k(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, cl_double alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b, size_t offb,
    size_t ldb, cl_double beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasCsyr2k(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, FloatComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b,
    size_t offb, size_t ldb, FloatComplex beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasZsyr2k(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, DoubleComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b,
    size_t offb, size_t ldb, DoubleComplex beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);

clblasStatus clblasCher2k(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, FloatComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b,
    size_t offb, size_t ldb, cl_float beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);
clblasStatus clblasZher2k(clblasOrder order, clblasUplo uplo, clblasTranspose transa, size_t n,
    size_t k, DoubleComplex alpha, const cl_mem a, size_t offa, size_t lda, const cl_mem b,
    size_t offb, size_t ldb, cl_double beta, cl_mem c, size_t offc, size_t ldc, CLBLAS_QUEUES);

/* New matrices. `ld`, `bytes` and `status` receive results, and may be null. */

clblasStatus clblasMatrixSizeInfo(clblasOrder order, size_t rows, size_t columns,
    size_t elementBytes, size_t padding, size_t *ld, size_t *bytes);
cl_mem clblasCreateMatrix(cl_context context, clblasOrder order, size_t rows, size_t columns,
    size_t elementBytes, size_t padding, size_t *ld, size_t *bytes, cl_int *status);
cl_mem clblasCreateMatrixWithLd(cl_context context, clblasOrder order, size_t rows, size_t columns,
    size_t elementBytes, size_t ld, size_t *bytes, cl_int *status);
cl_mem clblasCreateMatrixFromHost(cl_context context, clblasOrder order, size_t rows,
    size_t columns, size_t elementBytes, size_t ld, void *host, size_t offhost, size_t ldhost,
    CLBLAS_QUEUE, cl_int *status);

/* Copies from `a` to `b`, and fills of `a` with one element's `value`. A sub-matrix is the m by n block
 * from row `ia` and column `ja` on, of a matrix with `ma` rows and `na` columns. */

clblasStatus clblasWriteVector(size_t n, size_t elementBytes, const void *a, size_t offa, cl_mem b,
    size_t offb, CLBLAS_QUEUE);
clblasStatus clblasWriteVectorAsync(size_t n, size_t elementBytes, const void *a, size_t offa,
    cl_mem b, size_t offb, CLBLAS_QUEUE, cl_event *event);

clblasStatus clblasReadVector(size_t n, size_t elementBytes, cl_mem a, size_t offa, void *b,
    size_t offb, CLBLAS_QUEUE);
clblasStatus clblasReadVectorAsync(size_t n, size_t elementBytes, cl_mem a, size_t offa, void *b,
    size_t offb, CLBLAS_QUEUE, cl_event *event);

clblasStatus clblasCopyVector(size_t n, size_t elementBytes, cl_mem a, size_t offa, cl_mem b,
    size_t offb, CLBLAS_QUEUE);
clblasStatus clblasCopyVectorAsync(size_t n, size_t elementBytes, cl_mem a, size_t offa, cl_mem b,
    size_t offb, CLBLAS_QUEUE, cl_event *event);

clblasStatus clblasWriteMatrix(clblasOrder order, size_t m, size_t n, size_t elementBytes,
    const void *a, size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUE);
clblasStatus clblasWriteMatrixAsync(clblasOrder order, size_t m, size_t n, size_t elementBytes,
    const void *a, size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUE,
    cl_event *event);

clblasStatus clblasReadMatrix(clblasOrder order, size_t m, size_t n, size_t elementBytes, cl_mem a,
    size_t offa, size_t lda, void *b, size_t offb, size_t ldb, CLBLAS_QUEUE);
clblasStatus clblasReadMatrixAsync(clblasOrder order, size_t m, size_t n, size_t elementBytes,
    cl_mem a, size_t offa, size_t lda, void *b, size_t offb, size_t ldb, CLBLAS_QUEUE,
    cl_event *event);

clblasStatus clblasCopyMatrix(clblasOrder order, size_t m, size_t n, size_t elementBytes, cl_mem a,
    size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUE);
clblasStatus clblasCopyMatrixAsync(clblasOrder order, size_t m, size_t n, size_t elementBytes,
    cl_mem a, size_t offa, size_t lda, cl_mem b, size_t offb, size_t ldb, CLBLAS_QUEUE,
    cl_event *event);

clblasStatus clblasWriteSubMatrix(clblasOrder order, size_t elementBytes, const void *a,
    size_t offa, size_t lda, size_t ma, size_t na, size_t ia, size_t ja, cl_mem b, size_t offb,
    size_t ldb, size_t mb, size_t nb, size_t ib, size_t jb, size_t m, size_t n, CLBLAS_QUEUE);
clblasStatus clblasWriteSubMatrixAsync(clblasOrder order, size_t elementBytes, const void *a,
    size_t offa, size_t lda, size_t ma, size_t na, size_t ia, size_t ja, cl_mem b, size_t offb,
    size_t ldb, size_t mb, size_t nb, size_t ib, size_t jb, size_t m, size_t n, CLBLAS_QUEUE,
    cl_event *event);

clblasStatus clblasReadSubMatrix(clblasOrder order, size_t elementBytes, cl_mem a, size_t offa,
    size_t lda, size_t ma, size_t na, size_t ia, size_t ja, void *b, size_t offb, size_t ldb,
    size_t mb, size_t nb, size_t ib, size_t jb, size_t m, size_t n, CLBLAS_QUEUE);
clblasStatus clblasReadSubMatrixAsync(clblasOrder order, size_t elementBytes, cl_mem a, size_t offa,
    size_t lda, size_t ma, size_t na, size_t ia, size_t ja, void *b, size_t offb, size_t ldb,
    size_t mb, size_t nb, size_t ib, size_t jb, size_t m, size_t n, CLBLAS_QUEUE, cl_event *event);

clblasStatus clblasCopySubMatrix(clblasOrder order, size_t elementBytes, cl_mem a, size_t offa,
    size_t lda, size_t ma, size_t na, size_t ia, size_t ja, cl_mem b, size_t offb, size_t ldb,
    size_t mb, size_t nb, size_t ib, size_t jb, size_t m, size_t n, CLBLAS_QUEUE);
clblasStatus clblasCopySubMatrixAsync(clblasOrder order, size_t elementBytes, cl_mem a, size_t offa,
    size_t lda, size_t ma, size_t na, size_t ia, size_t ja, cl_mem b, size_t offb, size_t ldb,
    size_t mb, size_t nb, size_t ib, size_t jb, size_t m, size_t n, CLBLAS_QUEUE, cl_event *event);

clblasStatus clblasFillVector(size_t n, size_t elementBytes, cl_mem a, size_t offa,
    const void *value, CLBLAS_QUEUE);
clblasStatus clblasFillVectorAsync(size_t n, size_t elementBytes, cl_mem a, size_t offa,
    const void *value, CLBLAS_QUEUE, cl_event *event);

clblasStatus clblasFillMatrix(clblasOrder order, size_t elementBytes, cl_mem a, size_t offa,
    size_t lda, size_t m, size_t n, const void *value, CLBLAS_QUEUE);
clblasStatus clblasFillMatrixAsync(clblasOrder order, size_t elementBytes, cl_mem a, size_t offa,
    size_t lda, size_t m, size_t n, const void *value, CLBLAS_QUEUE, cl_event *event);

clblasStatus clblasFillSubMatrix(clblasOrder order, size_t elementBytes, cl_mem a, size_t offa,
    size_t lda, size_t ma, size_t na, size_t i, size_t j, size_t m, size_t n, const void *value,
    CLBLAS_QUEUE);

clblasStatus clblasFillSubMatrixAsync(clblasOrder order, size_t elementBytes, cl_mem a, size_t offa,
    size_t lda, size_t ma, size_t na, int i, int j, size_t m, size_t n, const void *value,
    CLBLAS_QUEUE, cl_event *event);

#undef CLBLAS_QUEUES
#undef CLBLAS_QUEUE

#ifdef __cplusplus
}
#endif

#endif
