/* Calls each BLAS routine of libclBLAS in the precision that the argument names, and compares every
 * buffer with what CBLAS leaves in a copy. Between them, the precisions take each option. */

#include <cblas.h>

#include "clblas_support.h"

enum { A, B, C, X, Y, R, OPERANDS };
enum { M = 5, N = 7, K = 3, KL = 2, KU = 1, ELEMENTS = 128 };

/* They all differ, so that no two arguments can change places unnoticed. */
static const size_t offsets[OPERANDS] = {1, 2, 3, 4, 5, 6};
static const int strides[OPERANDS] = {9, 10, 11, 2, -3};

static cl_mem buffers[OPERANDS], scratch;
static union {
    float singles[2 * ELEMENTS];
    double doubles[2 * ELEMENTS];
} copies[OPERANDS], fetched;

static int is_double, parts;
static clblasOrder order;
static clblasTranspose trans;
static clblasUplo uplo;
static clblasDiag diag;
static clblasSide side;

static void set(int operand, int place, double value) {
    if (is_double) copies[operand].doubles[place] = value;
    else copies[operand].singles[place] = (float)value;
}

/* All numbers are near one, so each triangle can be solved. A modified rotation is a full one. */
static void reset(void) {
    for (int operand = 0; operand < OPERANDS; operand++) {
        for (int i = 0; i < 2 * ELEMENTS; i++) set(operand, i, 0.75 + rand() / (2.0 * RAND_MAX));
        if (operand == R) set(R, offsets[R], -1);
        if (buffers[operand]) OK(clReleaseMemObject(buffers[operand]));
        buffers[operand] = buffer_of(&copies[operand], sizeof fetched);
    }
}

static void compare(const char *call) {
    for (int operand = 0; operand < OPERANDS; operand++) {
        fetch(buffers[operand], 0, sizeof fetched, &fetched);
        for (int i = 0; i < 2 * ELEMENTS; i++) {
            double ours = is_double ? fetched.doubles[i] : fetched.singles[i];
            double right = is_double ? copies[operand].doubles[i] : copies[operand].singles[i];
            if (!(fabs(ours - right) <= (is_double ? 1e-12 : 1e-4) * (1 + fabs(right)))) {
                fprintf(stderr, "%s: operand %d has %g at %d, not %g\n", call, operand, ours, i, right);
                exit(1);
            }
        }
    }
}

static void *in_copy(int operand, int numbers_in_element) {
    return (char *)&copies[operand] + offsets[operand] * numbers_in_element * (is_double ? 8 : 4);
}

/* Arguments of clBLAS, and with an underscore those of CBLAS. */
#define BUF(operand) buffers[operand], offsets[operand]
#define BUF_(operand) in_copy(operand, parts)
#define REAL_(operand) in_copy(operand, 1)
#define ON(operand) BUF(operand), strides[operand]
#define ON_(operand) BUF_(operand), strides[operand]
#define ORDER_ (order == clblasRowMajor ? CblasRowMajor : CblasColMajor)
#define TRANS_(op) (op == clblasNoTrans ? CblasNoTrans : op == clblasTrans ? CblasTrans : CblasConjTrans)
#define UPLO_ (uplo == clblasUpper ? CblasUpper : CblasLower)
#define SIDE_ (side == clblasLeft ? CblasLeft : CblasRight)
#define TRIANGLE uplo, trans, diag
#define TRIANGLE_ UPLO_, TRANS_(trans), (diag == clblasUnit ? CblasUnit : CblasNonUnit)

#define SPREAD(...) __VA_ARGS__
#define CASE(ours, arguments, reference)     \
    do {                                     \
        reset();                             \
        OK(ours(SPREAD arguments, TAIL));    \
        reference;                           \
        compare(#ours);                      \
    } while (0)

static void check_index(size_t from_zero) {
    cl_uint index;
    fetch(buffers[R], offsets[R] * sizeof index, sizeof index, &index);
    CHECK(index == from_zero + 1);
    memcpy(&copies[R].singles[offsets[R]], &index, sizeof index);
}

/* `alpha` and `beta` are clBLAS's factors, and `alpha_` and `beta_` those of CBLAS. */
#define IN_EVERY_PRECISION(P, p)                                                                     \
    CASE(clblas##P##swap, (N, ON(X), ON(Y)), cblas_##p##swap(N, ON_(X), ON_(Y)));                    \
    CASE(clblas##P##scal, (N, alpha, ON(X)), cblas_##p##scal(N, alpha_, ON_(X)));                    \
    CASE(clblas##P##copy, (N, ON(X), ON(Y)), cblas_##p##copy(N, ON_(X), ON_(Y)));                    \
    CASE(clblas##P##axpy, (N, alpha, ON(X), ON(Y)), cblas_##p##axpy(N, alpha_, ON_(X), ON_(Y)));     \
    CASE(clblas##P##rotg, (BUF(A), BUF(B), BUF(C), BUF(R)),                                          \
         cblas_##p##rotg(BUF_(A), BUF_(B), REAL_(C), BUF_(R)));                                      \
    CASE(clblasi##P##amax, (N, BUF(R), ON(X), scratch), check_index(cblas_i##p##amax(N, ON_(X))));   \
    CASE(clblas##P##gemv, (order, trans, M, N, alpha, ON(A), ON(X), beta, ON(Y)),                    \
         cblas_##p##gemv(ORDER_, TRANS_(trans), M, N, alpha_, ON_(A), ON_(X), beta_, ON_(Y)));       \
    CASE(clblas##P##gbmv, (order, trans, M, N, KL, KU, alpha, ON(A), ON(X), beta, ON(Y)),            \
         cblas_##p##gbmv(ORDER_, TRANS_(trans), M, N, KL, KU, alpha_, ON_(A), ON_(X), beta_, ON_(Y))); \
    CASE(clblas##P##trmv, (order, TRIANGLE, N, ON(A), ON(X), scratch),                               \
         cblas_##p##trmv(ORDER_, TRIANGLE_, N, ON_(A), ON_(X)));                                     \
    CASE(clblas##P##tbmv, (order, TRIANGLE, N, K, ON(A), ON(X), scratch),                            \
         cblas_##p##tbmv(ORDER_, TRIANGLE_, N, K, ON_(A), ON_(X)));                                  \
    CASE(clblas##P##tpmv, (order, TRIANGLE, N, BUF(A), ON(X), scratch),                              \
         cblas_##p##tpmv(ORDER_, TRIANGLE_, N, BUF_(A), ON_(X)));                                    \
    CASE(clblas##P##trsv, (order, TRIANGLE, N, ON(A), ON(X)),                                        \
         cblas_##p##trsv(ORDER_, TRIANGLE_, N, ON_(A), ON_(X)));                                     \
    CASE(clblas##P##tbsv, (order, TRIANGLE, N, K, ON(A), ON(X)),                                     \
         cblas_##p##tbsv(ORDER_, TRIANGLE_, N, K, ON_(A), ON_(X)));                                  \
    CASE(clblas##P##tpsv, (order, TRIANGLE, N, BUF(A), ON(X)),                                       \
         cblas_##p##tpsv(ORDER_, TRIANGLE_, N, BUF_(A), ON_(X)));                                    \
    CASE(clblas##P##gemm, (order, trans, clblasNoTrans, M, N, K, alpha, ON(A), ON(B), beta, ON(C)),  \
         cblas_##p##gemm(ORDER_, TRANS_(trans), CblasNoTrans, M, N, K, alpha_, ON_(A), ON_(B), beta_, \
                         ON_(C)));                                                                   \
    CASE(clblas##P##symm, (order, side, uplo, M, N, alpha, ON(A), ON(B), beta, ON(C)),               \
         cblas_##p##symm(ORDER_, SIDE_, UPLO_, M, N, alpha_, ON_(A), ON_(B), beta_, ON_(C)));        \
    CASE(clblas##P##trmm, (order, side, TRIANGLE, M, N, alpha, ON(A), ON(B)),                        \
         cblas_##p##trmm(ORDER_, SIDE_, TRIANGLE_, M, N, alpha_, ON_(A), ON_(B)));                   \
    CASE(clblas##P##trsm, (order, side, TRIANGLE, M, N, alpha, ON(A), ON(B)),                        \
         cblas_##p##trsm(ORDER_, SIDE_, TRIANGLE_, M, N, alpha_, ON_(A), ON_(B)));                   \
    CASE(clblas##P##syrk, (order, uplo, clblasTrans, N, K, alpha, ON(A), beta, ON(C)),               \
         cblas_##p##syrk(ORDER_, UPLO_, CblasTrans, N, K, alpha_, ON_(A), beta_, ON_(C)));           \
    CASE(clblas##P##syr2k, (order, uplo, clblasTrans, N, K, alpha, ON(A), ON(B), beta, ON(C)),       \
         cblas_##p##syr2k(ORDER_, UPLO_, CblasTrans, N, K, alpha_, ON_(A), ON_(B), beta_, ON_(C)))

/* The routines whose complex forms have other names. */
#define UNDER_TWO_NAMES(P, p, Real, Sum, sum, Mix, mix, ger, sy, sb, sp)                             \
    CASE(clblas##Sum##nrm2, (N, BUF(R), ON(X), scratch),                                             \
         *(Real *)REAL_(R) = cblas_##sum##nrm2(N, ON_(X)));                                          \
    CASE(clblas##Sum##asum, (N, BUF(R), ON(X), scratch),                                             \
         *(Real *)REAL_(R) = cblas_##sum##asum(N, ON_(X)));                                          \
    CASE(clblas##Mix##rot, (N, ON(X), ON(Y), 0.6, 0.8), cblas_##mix##rot(N, ON_(X), ON_(Y), 0.6, 0.8)); \
    CASE(clblas##P##sy##mv, (order, uplo, N, alpha, ON(A), ON(X), beta, ON(Y)),                      \
         cblas_##p##sy##mv(ORDER_, UPLO_, N, alpha_, ON_(A), ON_(X), beta_, ON_(Y)));                \
    CASE(clblas##P##sb##mv, (order, uplo, N, K, alpha, ON(A), ON(X), beta, ON(Y)),                   \
         cblas_##p##sb##mv(ORDER_, UPLO_, N, K, alpha_, ON_(A), ON_(X), beta_, ON_(Y)));             \
    CASE(clblas##P##sp##mv, (order, uplo, N, alpha, BUF(A), ON(X), beta, ON(Y)),                     \
         cblas_##p##sp##mv(ORDER_, UPLO_, N, alpha_, BUF_(A), ON_(X), beta_, ON_(Y)));               \
    CASE(clblas##P##ger, (order, M, N, alpha, ON(X), ON(Y), ON(A)),                                  \
         cblas_##p##ger(ORDER_, M, N, alpha_, ON_(X), ON_(Y), ON_(A)));                              \
    CASE(clblas##P##sy##r, (order, uplo, N, 1.5, ON(X), ON(A)),                                      \
         cblas_##p##sy##r(ORDER_, UPLO_, N, 1.5, ON_(X), ON_(A)));                                   \
    CASE(clblas##P##sp##r, (order, uplo, N, 1.5, ON(X), BUF(A)),                                     \
         cblas_##p##sp##r(ORDER_, UPLO_, N, 1.5, ON_(X), BUF_(A)));                                  \
    CASE(clblas##P##sy##r2, (order, uplo, N, alpha, ON(X), ON(Y), ON(A)),                            \
         cblas_##p##sy##r2(ORDER_, UPLO_, N, alpha_, ON_(X), ON_(Y), ON_(A)));                       \
    CASE(clblas##P##sp##r2, (order, uplo, N, alpha, ON(X), ON(Y), BUF(A)),                           \
         cblas_##p##sp##r2(ORDER_, UPLO_, N, alpha_, ON_(X), ON_(Y), BUF_(A)))

#define REAL_ROUTINES(P, p, Real)                                                                    \
    static void routines_##p(void) {                                                                 \
        Real alpha = 1.25, beta = -0.5, alpha_ = alpha, beta_ = beta;                                \
        IN_EVERY_PRECISION(P, p);                                                                    \
        UNDER_TWO_NAMES(P, p, Real, P, p, P, p, ger, sy, sb, sp);                                    \
        CASE(clblas##P##dot, (N, BUF(R), ON(X), ON(Y), scratch),                                     \
             *(Real *)BUF_(R) = cblas_##p##dot(N, ON_(X), ON_(Y)));                                  \
        CASE(clblas##P##rotm, (N, ON(X), ON(Y), BUF(R)), cblas_##p##rotm(N, ON_(X), ON_(Y), BUF_(R))); \
        CASE(clblas##P##rotmg, (BUF(A), BUF(B), BUF(X), BUF(Y), BUF(R)),                             \
             cblas_##p##rotmg(BUF_(A), BUF_(B), BUF_(X), *(Real *)BUF_(Y), BUF_(R)));                \
    }

#define COMPLEX_ROUTINES(P, p, Real, Element, Sum, sum, Mix, mix)                                    \
    static void routines_##p(void) {                                                                 \
        Element alpha = Real##Complex(1.25, 0.75), beta = Real##Complex(-0.5, 0.25);                 \
        void *alpha_ = &alpha, *beta_ = &beta;                                                       \
        IN_EVERY_PRECISION(P, p);                                                                    \
        UNDER_TWO_NAMES(P, p, Real, Sum, sum, Mix, mix, geru, he, hb, hp);                           \
        CASE(clblas##Mix##scal, (N, 1.5, ON(X)), cblas_##mix##scal(N, 1.5, ON_(X)));                 \
        CASE(clblas##P##dotu, (N, BUF(R), ON(X), ON(Y), scratch),                                    \
             cblas_##p##dotu_sub(N, ON_(X), ON_(Y), BUF_(R)));                                       \
        CASE(clblas##P##dotc, (N, BUF(R), ON(X), ON(Y), scratch),                                    \
             cblas_##p##dotc_sub(N, ON_(X), ON_(Y), BUF_(R)));                                       \
        CASE(clblas##P##gerc, (order, M, N, alpha, ON(X), ON(Y), ON(A)),                             \
             cblas_##p##gerc(ORDER_, M, N, alpha_, ON_(X), ON_(Y), ON_(A)));                         \
        CASE(clblas##P##hemm, (order, side, uplo, M, N, alpha, ON(A), ON(B), beta, ON(C)),           \
             cblas_##p##hemm(ORDER_, SIDE_, UPLO_, M, N, alpha_, ON_(A), ON_(B), beta_, ON_(C)));    \
        CASE(clblas##P##herk, (order, uplo, clblasConjTrans, N, K, 1.5, ON(A), 0.25, ON(C)),         \
             cblas_##p##herk(ORDER_, UPLO_, CblasConjTrans, N, K, 1.5, ON_(A), 0.25, ON_(C)));       \
        CASE(clblas##P##her2k, (order, uplo, clblasConjTrans, N, K, alpha, ON(A), ON(B), 0.25, ON(C)), \
             cblas_##p##her2k(ORDER_, UPLO_, CblasConjTrans, N, K, alpha_, ON_(A), ON_(B), 0.25, ON_(C))); \
    }

REAL_ROUTINES(S, s, float)
REAL_ROUTINES(D, d, double)
COMPLEX_ROUTINES(C, c, float, FloatComplex, Sc, sc, Cs, cs)
COMPLEX_ROUTINES(Z, z, double, DoubleComplex, Dz, dz, Zd, zd)

int main(int count, char **words) {
    static void (*const routines[])(void) = {routines_s, routines_d, routines_c, routines_z};
    const char *letters = "sdcz";
    CHECK(count == 2 && strchr(letters, *words[1]));
    int precision = (int)(strchr(letters, *words[1]) - letters);
    is_double = precision % 2, parts = 1 + precision / 2;
    order = (clblasOrder[]){clblasColumnMajor, clblasRowMajor, clblasRowMajor, clblasColumnMajor}[precision];
    trans = (clblasTranspose[]){clblasNoTrans, clblasTrans, clblasConjTrans, clblasTrans}[precision];
    uplo = is_double ? clblasLower : clblasUpper;
    diag = parts == 2 ? clblasUnit : clblasNonUnit;
    side = precision % 3 ? clblasRight : clblasLeft;
    find_device();
    open_context();
    OK(clblasSetup());
    scratch = filled(4 * ELEMENTS, 0);
    routines[precision]();
    clblasTeardown();
    return 0;
}
