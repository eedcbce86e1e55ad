/* What the tests of libclBLAS share: a context, operands with a copy on the host, and checks. */

#define CL_TARGET_OPENCL_VERSION 120

#include <clBLAS.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                     \
    do {                                                                     \
        if (!(condition)) {                                                  \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);  \
            exit(1);                                                         \
        }                                                                    \
    } while (0)

#define EXPECT(call, status)                                                                  \
    do {                                                                                      \
        int got = (call);                                                                     \
        if (got != (status)) {                                                                \
            fprintf(stderr, "%s:%d: %s gave %d, not %s\n", __FILE__, __LINE__, #call, got, #status); \
            exit(1);                                                                          \
        }                                                                                     \
    } while (0)

#define OK(call) EXPECT(call, 0)

/* The arguments that end a routine's, and those of a copy or a fill. */
#define TAIL 1, &queue, 0, NULL, NULL
#define WAIT queue, 0, NULL

static cl_device_id device;
static _Thread_local cl_context context;
static _Thread_local cl_command_queue queue;

static inline void find_device(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
}

static inline void open_context(void) {
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    CHECK(context && queue);
}

static inline cl_mem buffer_of(const void *contents, size_t bytes) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)contents, NULL);
    CHECK(buffer);
    return buffer;
}

#define FLOATS(...) buffer_of((float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))

static inline cl_mem filled(size_t count, float value) {
    float *numbers = malloc(count * sizeof(float));
    for (size_t i = 0; i < count; i++) numbers[i] = value;
    cl_mem buffer = buffer_of(numbers, count * sizeof(float));
    free(numbers);
    return buffer;
}

static inline void fetch(cl_mem buffer, size_t start, size_t bytes, void *to) {
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, start, bytes, to, 0, NULL, NULL));
}

static inline float at(cl_mem buffer, size_t place) {
    float number;
    fetch(buffer, place * sizeof number, sizeof number, &number);
    return number;
}

static inline int all_are(cl_mem buffer, size_t count, float value) {
    float *numbers = malloc(count * sizeof(float));
    size_t same = 0;
    fetch(buffer, 0, count * sizeof(float), numbers);
    for (size_t i = 0; i < count; i++) same += numbers[i] == value;
    free(numbers);
    return same == count;
}
