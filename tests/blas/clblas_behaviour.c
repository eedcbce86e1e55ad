/* The behaviour of libclBLAS beside its mathematics: edge cases, statuses, events, threads, teardown. */

#include <clBLAS.version.h>
#include <pthread.h>
#include <unistd.h>

#include "clblas_support.h"

/* clBLAS exports these without declaring them. */
cl_ulong clblasAddScratchImage(cl_context, size_t width, size_t height, clblasStatus *);
clblasStatus clblasRemoveScratchImage(cl_ulong);

enum { N = 16, SQUARE = N * N };

#define PLAIN clblasColumnMajor, clblasNoTrans
#define GEMM(m, k, alpha, a, lda, beta, c, ...) \
    clblasSgemm(PLAIN, clblasNoTrans, m, N, k, alpha, a, 0, lda, a, 0, N, beta, c, 0, N, __VA_ARGS__)

static void before_setup(void) {
    cl_mem a = filled(SQUARE, 1), c = filled(SQUARE, NAN);
    cl_uint major, minor, patch;
    OK(clblasGetVersion(&major, &minor, &patch));
    CHECK(major == clblasVersionMajor && minor == clblasVersionMinor && patch == clblasVersionPatch);
    clblasTeardown();
    EXPECT(clblasSscal(N, 2, NULL, 0, 1, TAIL), clblasNotInitialized);
    OK(GEMM(N, N, 1, a, N, 0, c, TAIL));
    CHECK(all_are(c, SQUARE, N));
    OK(clblasSetup());
    OK(clblasSetup());
    clblasStatus status = clblasInvalidValue;
    cl_ulong image = clblasAddScratchImage(context, 64, 64, &status);
    OK(status);
    OK(clblasRemoveScratchImage(image));
}

static void unread_operands(void) {
    cl_mem ones = filled(SQUARE, 1), nans = filled(SQUARE, NAN), c = filled(SQUARE, 5), y;
    OK(GEMM(0, N, 1, nans, N, 2, c, TAIL));
    CHECK(all_are(c, SQUARE, 5));
    OK(GEMM(N, 0, 1, nans, N, 2, c, TAIL));
    CHECK(all_are(c, SQUARE, 10));
    OK(GEMM(N, N, 0, nans, N, 2, c, TAIL));
    CHECK(all_are(c, SQUARE, 20));
    OK(clblasSgemv(PLAIN, N, N, 1, ones, 0, N, ones, 0, 1, 0, y = filled(N, NAN), 0, 1, TAIL));
    CHECK(all_are(y, N, N));
    OK(clblasSgbmv(PLAIN, N, N, 0, 0, 3, ones, 0, 1, ones, 0, 1, 0, y = filled(N, NAN), 0, 1, TAIL));
    CHECK(all_are(y, N, 3));
}

static cl_uint amax(size_t n, cl_mem x, int increment) {
    cl_mem result = FLOATS(7, 7);
    cl_uint index;
    OK(clblasiSamax(n, result, 0, x, 0, increment, NULL, TAIL));
    fetch(result, 0, sizeof index, &index);
    CHECK(at(result, 1) == 7);
    return index;
}

static void sums(void) {
    cl_mem x = FLOATS(3e30f, 4e30f), results = filled(4, NAN);
    for (int increment = -1; increment <= 1; increment += 2) {
        cl_mem norm = FLOATS(NAN);
        OK(clblasSnrm2(2, norm, 0, x, 0, increment, NULL, TAIL));
        CHECK(fabs(at(norm, 0) / 5e30 - 1) < 1e-6);
    }
    CHECK(amax(4, FLOATS(1, 9, 2, 9), 1) == 2 && amax(3, FLOATS(0, 0, 0), 1) == 1);
    CHECK(amax(0, x, 1) == 0 && amax(2, x, -1) == 0);
    OK(clblasSdot(0, results, 0, x, 0, 1, x, 0, 1, NULL, TAIL));
    OK(clblasSnrm2(0, results, 1, x, 0, 1, NULL, TAIL));
    OK(clblasSasum(0, results, 2, x, 0, 1, NULL, TAIL));
    OK(clblasSasum(2, results, 3, x, 0, -1, NULL, TAIL));
    CHECK(all_are(results, 4, 0));
}

static void increments(void) {
    cl_mem x = FLOATS(1, 2), y = FLOATS(10, 20);
    OK(clblasSaxpy(2, 1, x, 0, -1, y, 0, 1, TAIL));
    CHECK(at(y, 0) == 12 && at(y, 1) == 21);
    OK(clblasSaxpy(2, 1, x, 1, 0, y, 0, 1, TAIL));
    CHECK(at(y, 0) == 14 && at(y, 1) == 23);
    OK(clblasSscal(2, 3, x, 0, -1, TAIL));
    CHECK(at(x, 0) == 1 && at(x, 1) == 2);
}

static void bad_operands(void) {
    cl_mem a = filled(SQUARE, 1), c = filled(SQUARE, 5), brief = filled(SQUARE - 1, 5);
    const size_t beyond = (size_t)1 << 32;
#define MATRICES(a, offa, lda, b, ldb, c, ldc) \
    clblasSgemm(PLAIN, clblasNoTrans, N, N, N, 1, a, offa, lda, b, 0, ldb, 0, c, 0, ldc, 0, NULL, 1, NULL, NULL)
    EXPECT(MATRICES(NULL, 0, N - 1, NULL, 0, NULL, 0), clblasInvalidLeadDimA);
    EXPECT(MATRICES(a, 0, 0, a, N, c, N), clblasInvalidLeadDimA);
    EXPECT(MATRICES(NULL, 0, N, NULL, 0, NULL, 0), clblasInvalidMatA);
    EXPECT(MATRICES(brief, 0, N, NULL, 0, NULL, 0), clblasInsufficientMemMatA);
    EXPECT(MATRICES(a, beyond, N, a, N, c, N), clblasInsufficientMemMatA);
    EXPECT(MATRICES(a, (size_t)-1, N, a, N, c, N), clblasInsufficientMemMatA);
    EXPECT(MATRICES(a, 0, beyond + N, a, N, c, N), clblasInsufficientMemMatA);
    EXPECT(MATRICES(a, 0, N, NULL, 0, NULL, 0), clblasInvalidLeadDimB);
    EXPECT(MATRICES(a, 0, N, NULL, N, NULL, 0), clblasInvalidMatB);
    EXPECT(MATRICES(a, 0, N, brief, N, NULL, 0), clblasInsufficientMemMatB);
    EXPECT(MATRICES(a, 0, N, a, N, NULL, 0), clblasInvalidLeadDimC);
    EXPECT(MATRICES(a, 0, N, a, N, NULL, N), clblasInvalidMatC);
    EXPECT(MATRICES(a, 0, N, a, N, brief, N), clblasInsufficientMemMatC);
    EXPECT(GEMM(N, N, 1, a, N - 1, 0, c, TAIL), clblasInvalidLeadDimA);
    EXPECT(GEMM(N, N, 1, brief, N, 0, c, TAIL), clblasInsufficientMemMatA);
#define VECTORS(x, incx, y, incy) clblasSgemv(PLAIN, N, N, 1, a, 0, N, x, 0, incx, 0, y, 0, incy, TAIL)
    EXPECT(VECTORS(a, 0, c, 0), clblasInvalidIncX);
    EXPECT(VECTORS(NULL, 1, c, 0), clblasInvalidVecX);
    EXPECT(VECTORS(brief, -17, c, 0), clblasInsufficientMemVecX);
    EXPECT(VECTORS(a, -17, c, 0), clblasInvalidIncY);
    EXPECT(VECTORS(a, 1, NULL, 1), clblasInvalidVecY);
    EXPECT(VECTORS(a, 1, brief, 17), clblasInsufficientMemVecY);
    EXPECT(clblasSscal((size_t)-1, 2, c, 0, 1, TAIL), clblasInsufficientMemVecX);
    EXPECT(clblasSdot(N, c, SQUARE, a, 0, 1, a, 0, 1, NULL, TAIL), clblasInsufficientMemVecX);
    CHECK(all_are(c, SQUARE, 5) && all_are(brief, SQUARE - 1, 5));
}

static void bad_options_and_queues(void) {
    cl_mem a = filled(SQUARE, 1), c = filled(SQUARE, 5);
    cl_command_queue none = NULL;
    cl_event event = NULL;
    FloatComplex one = floatComplex(1, 0);
    EXPECT(clblasStrsv(clblasRowMajor, (clblasUplo)2, clblasNoTrans, clblasUnit, 2, a, 0, 2, c, 0, 1, TAIL), clblasInvalidValue);
    EXPECT(clblasCsyrk(clblasRowMajor, clblasUpper, clblasConjTrans, 2, 2, one, a, 0, 2, one, c, 0, 2, TAIL),
           clblasInvalidValue);
    EXPECT(clblasCherk(clblasRowMajor, clblasUpper, clblasTrans, 2, 2, 1, a, 0, 2, 1, c, 0, 2, TAIL),
           clblasInvalidValue);
    EXPECT(GEMM(N, N, 1, a, N, 0, c, 0, &queue, 1, NULL, &event), clblasInvalidValue);
    EXPECT(GEMM(N, N, 1, a, N, 0, c, 1, NULL, 1, NULL, &event), clblasInvalidValue);
    EXPECT(GEMM(N, N, 1, a, N, 0, c, 1, &none, 1, NULL, &event), clblasInvalidCommandQueue);
    EXPECT(GEMM(N, N, 1, a, N, 0, c, 1, &queue, 1, NULL, &event), clblasInvalidEventWaitList);
    EXPECT(GEMM(N, N, 1, a, N, 0, c, 1, &queue, 1, &event, &event), clblasInvalidEventWaitList);
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_mem foreign = clCreateBuffer(other, 0, SQUARE * sizeof(float), NULL, NULL);
    EXPECT(GEMM(N, N, 1, foreign, N, 0, c, TAIL), clblasInvalidContext);
    CHECK(all_are(c, SQUARE, 5) && !event);
}

static int has_ended(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status == CL_COMPLETE;
}

/* On a queue without an order, only the events hold the calls, and the launches of each, in line. */
static void events(void) {
    cl_command_queue unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_command_queue queues[] = {unordered, queue};
    cl_mem a = filled(SQUARE, 1), c = filled(SQUARE, 5);
    cl_event gate = clCreateUserEvent(context, NULL), idle, multiplied, summed;
    OK(GEMM(0, N, 1, a, N, 0, c, 2, queues, 1, &gate, &idle));
    OK(GEMM(N, N, 1, a, N, 1, c, 2, queues, 1, &idle, &multiplied));
    OK(clblasStrmv(clblasColumnMajor, clblasUpper, clblasNoTrans, clblasNonUnit, N, a, 0, N, c, 0, 1, NULL,
                   2, queues, 1, &multiplied, &summed));
    OK(clFlush(unordered));
    usleep(50000);
    CHECK(idle != gate && !has_ended(idle) && !has_ended(summed) && all_are(c, SQUARE, 5));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &summed));
    for (int i = 0; i < N; i++) CHECK(at(c, i) == (N + 5) * (N - i));
    OK(clblasSscal(0, 2, c, 0, 1, 1, &queue, 0, NULL, &idle));
    OK(clWaitForEvents(1, &idle));
    OK(clReleaseEvent(idle));
}

/* Nor does a call wait for an earlier one whose temporary memory would suit it. */
static void independent_calls(void) {
    enum { LONG = 2048 };
    cl_command_queue unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), ends[2];
    cl_mem x[] = {filled(LONG, 3), filled(LONG, 4)};
    for (int i = 0; i < 2; i++)
        OK(clblasStbmv(clblasColumnMajor, clblasUpper, clblasNoTrans, clblasNonUnit, LONG, 0, filled(LONG, 2), 0, 1,
                       x[i], 0, 1, NULL, 1, &unordered, i == 0, &gate, &ends[i]));
    OK(clFlush(unordered));
    for (int tries = 0; tries < 6000 && !has_ended(ends[1]); tries++) usleep(10000);
    CHECK(has_ended(ends[1]) && !has_ended(ends[0]));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(2, ends));
    CHECK(all_are(x[0], LONG, 6) && all_are(x[1], LONG, 8));
}

/* With a queue of its own, in the given context or else in its own. */
static void *work_in_thread(void *shared) {
    if (shared) context = shared, queue = clCreateCommandQueue(context, device, 0, NULL);
    else open_context();
    for (int round = 0; round < 50; round++) {
        float value = (float)(rand() % 50);
        cl_mem a = filled(SQUARE, value), c = filled(SQUARE, 0);
        OK(GEMM(N, N, 1, a, N, 0, c, TAIL));
        CHECK(all_are(c, SQUARE, N * value * value));
        OK(clblasStrmv(clblasColumnMajor, clblasUpper, clblasNoTrans, clblasNonUnit, N, a, 0, N, c, 0, 1, NULL, TAIL));
        CHECK(at(c, 0) == N * N * value * value * value);
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[6];
    for (int i = 0; i < 6; i++) OK(pthread_create(&all[i], NULL, work_in_thread, i < 4 ? context : NULL));
    for (int i = 0; i < 6; i++) OK(pthread_join(all[i], NULL));
}

static cl_uint references(void) {
    cl_uint count;
    OK(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

/* A new context may get the address of an old one, and must not get its kernels. */
static void teardown(void) {
    for (int round = 0; round < 4; round++) {
        open_context();
        cl_mem a = filled(SQUARE, 1), c = filled(SQUARE, 0);
        OK(clblasSetup());
        OK(GEMM(N, N, 1, a, N, 0, c, TAIL));
        CHECK(all_are(c, SQUARE, N));
        OK(clReleaseMemObject(a) || clReleaseMemObject(c) || clReleaseCommandQueue(queue));
        clblasTeardown();
        /* The driver's threads let go a little later. */
        for (int tries = 0; tries < 1000 && references() > 1; tries++) usleep(10000);
        CHECK(references() == 1);
        OK(clReleaseContext(context));
    }
    EXPECT(clblasSscal(N, 2, NULL, 0, 1, TAIL), clblasNotInitialized);
}

/* The caller has broken the driver's compiler. */
static void failed_build(void) {
    cl_mem x = filled(N, 5);
    OK(clblasSetup());
    EXPECT(clblasSscal(N, 2, x, 0, 1, TAIL), clblasBuildProgramFailure);
    CHECK(all_are(x, N, 5));
}

int main(int count, char **words) {
    find_device();
    open_context();
    if (count == 2 && strcmp(words[1], "failed_build") == 0) return failed_build(), 0;
    before_setup();
    unread_operands();
    sums();
    increments();
    bad_operands();
    bad_options_and_queues();
    events();
    independent_calls();
    threads();
    teardown();
    return 0;
}
