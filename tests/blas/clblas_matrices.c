/* Calls each function of libclBLAS that sizes, creates, copies or fills a matrix, in both orders. */

#include "clblas_support.h"

/* A block of M by N moves between matrices with these shapes, leading dimensions and offsets. */
enum { M = 3, N = 2, ROWS_A = 5, COLUMNS_A = 6, LDA = 7, OFFA = 9, ROWS_B = 6, COLUMNS_B = 4, LDB = 8, OFFB = 3 };
enum { COUNT = 64, BYTES = sizeof(float) };

static const float value = 0.5f;
static clblasOrder order;
static float from[COUNT], to[COUNT], right[COUNT];
static cl_mem source, target;
static cl_event event;

static size_t place(size_t offset, size_t ld, size_t i, size_t j) {
    return offset + (order == clblasRowMajor ? i * ld + j : j * ld + i);
}

static void reset(void) {
    for (int i = 0; i < COUNT; i++) from[i] = i + 1, to[i] = right[i] = -i;
    source = buffer_of(from, sizeof from), target = buffer_of(to, sizeof to), event = NULL;
}

static void expect_vector(int is_fill) {
    for (int i = 0; i < M; i++) right[OFFB + i] = is_fill ? value : from[OFFA + i];
}

static void expect_block(int is_fill, int ia, int ja, int ib, int jb) {
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++)
            right[place(OFFB, LDB, ib + i, jb + j)] = is_fill ? value : from[place(OFFA, LDA, ia + i, ja + j)];
}

#define ON_DEVICE fetch(target, 0, sizeof to, to)
#define ON_HOST (void)0
#define SPREAD(...) __VA_ARGS__
#define CASES(name, arguments, expectation, collect)                     \
    do {                                                                 \
        reset(), expectation;                                            \
        OK(clblas##name(SPREAD arguments, WAIT));                        \
        collect;                                                         \
        CHECK(memcmp(to, right, sizeof to) == 0);                        \
        reset(), expectation;                                            \
        OK(clblas##name##Async(SPREAD arguments, WAIT, &event));         \
        OK(clWaitForEvents(1, &event));                                  \
        OK(clReleaseEvent(event));                                       \
        collect;                                                         \
        CHECK(memcmp(to, right, sizeof to) == 0);                        \
    } while (0)

#define TRANSFERS(verb, a, b, collect)                                                            \
    CASES(verb##Vector, (M, BYTES, a, OFFA, b, OFFB), expect_vector(0), collect);                 \
    CASES(verb##Matrix, (order, M, N, BYTES, a, OFFA, LDA, b, OFFB, LDB),                         \
          expect_block(0, 0, 0, 0, 0), collect);                                                  \
    CASES(verb##SubMatrix,                                                                        \
          (order, BYTES, a, OFFA, LDA, ROWS_A, COLUMNS_A, 1, 4, b, OFFB, LDB, ROWS_B, COLUMNS_B, 3, 2, M, N), \
          expect_block(0, 1, 4, 3, 2), collect)

static void copy_and_fill(void) {
    TRANSFERS(Write, from, target, ON_DEVICE);
    TRANSFERS(Read, source, to, ON_HOST);
    TRANSFERS(Copy, source, target, ON_DEVICE);
    CASES(FillVector, (M, BYTES, target, OFFB, &value), expect_vector(1), ON_DEVICE);
    CASES(FillMatrix, (order, BYTES, target, OFFB, LDB, M, N, &value), expect_block(1, 0, 0, 0, 0), ON_DEVICE);
    CASES(FillSubMatrix, (order, BYTES, target, OFFB, LDB, ROWS_B, COLUMNS_B, 3, 2, M, N, &value),
          expect_block(1, 0, 0, 3, 2), ON_DEVICE);
    CASES(CopyVector, (0, BYTES, source, OFFA, target, OFFB), (void)0, ON_DEVICE);
}

static void fit_exactly(void) {
    size_t count = place(OFFB, LDB, M - 1, N - 1) + 1;
    cl_mem exact = filled(count, 0);
    OK(clblasWriteMatrix(order, M, N, BYTES, from, OFFA, LDA, exact, OFFB, LDB, WAIT));
    CHECK(at(exact, count - 1) == from[place(OFFA, LDA, M - 1, N - 1)]);
    EXPECT(clblasWriteMatrix(order, M, N, BYTES, from, OFFA, LDA, exact, OFFB + 1, LDB, WAIT), clblasInvalidValue);
}

static void refuse(void) {
    reset();
    EXPECT(clblasCopySubMatrix(order, BYTES, source, 0, LDA, ROWS_A, COLUMNS_A, 3, 0, target, 0, LDB, ROWS_B,
                               COLUMNS_B, 0, 0, M, N, WAIT), clblasInvalidValue);
    EXPECT(clblasFillSubMatrixAsync(order, BYTES, target, 0, LDB, ROWS_B, COLUMNS_B, -1, 0, M, N, &value, WAIT,
                                    &event), clblasInvalidValue);
    EXPECT(clblasFillMatrix(order, BYTES, target, 0, 1, M, N, &value, WAIT), clblasInvalidValue);
    EXPECT(clblasFillVector(M, BYTES, target, (size_t)-1, &value, WAIT), clblasInvalidValue);
    EXPECT(clblasWriteVector(M, BYTES, NULL, 0, target, 0, WAIT), clblasInvalidValue);
    EXPECT(clblasWriteVector(M, BYTES, from, 0, NULL, 0, WAIT), clblasInvalidMemObject);
    EXPECT(clblasWriteVector(M, BYTES, from, 0, target, 0, NULL, 0, NULL), clblasInvalidCommandQueue);
    EXPECT(clblasWriteVector(M, BYTES, from, 0, target, 0, queue, 1, NULL), clblasInvalidEventWaitList);
    ON_DEVICE;
    CHECK(memcmp(to, right, sizeof to) == 0 && !event);
}

static size_t size_of(cl_mem buffer) {
    size_t bytes;
    OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    return bytes;
}

static void create(void) {
    size_t length = order == clblasRowMajor ? N : M, runs = M + N - length, ld, bytes;
    cl_int status = 1;
    OK(clblasMatrixSizeInfo(order, M, N, 16, 4, &ld, &bytes));
    CHECK(ld == length + 4 && bytes == ld * runs * 16);
    OK(clblasMatrixSizeInfo(order, M, N, 16, 4, NULL, NULL));
    cl_mem matrix = clblasCreateMatrix(context, order, M, N, 8, 1, &ld, &bytes, &status);
    CHECK(status == 0 && ld == length + 1 && bytes == ld * runs * 8 && size_of(matrix) == bytes);
    matrix = clblasCreateMatrixWithLd(context, order, M, N, 8, LDB, &bytes, &status);
    CHECK(status == 0 && bytes == LDB * runs * 8 && size_of(matrix) == bytes);
    CHECK(!clblasCreateMatrixWithLd(context, order, M, N, 8, length - 1, &bytes, &status));
    CHECK(status == clblasInvalidValue);
    matrix = clblasCreateMatrixFromHost(context, order, M, N, BYTES, LDB, from, OFFA, LDA, WAIT, &status);
    OK(status);
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) CHECK(at(matrix, place(0, LDB, i, j)) == from[place(OFFA, LDA, i, j)]);
}

int main(void) {
    find_device();
    open_context();
    for (int by_rows = 0; by_rows < 2; by_rows++) {
        order = by_rows ? clblasRowMajor : clblasColumnMajor;
        copy_and_fill();
        fit_exactly();
        refuse();
        create();
    }
    return 0;
}
