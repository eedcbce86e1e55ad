/* A batch of n by n products in C order, as loops over OpenBLAS and over LIBXSMM. See cpu.py. */

#include <libxsmm.h>

#define BATCHES(letter, T) \
  void scipy_cblas_##letter##gemm(int, int, int, int, int, int, T, const T *, int, const T *, int, T, T *, int); \
  \
  void openblas_##letter(int threads, long count, int n, const T *a, const T *b, T *c) \
  { \
    enum { ROW_MAJOR = 101, AS_IT_IS = 111 }; \
    _Pragma("omp parallel for num_threads(threads) if (threads > 1)") \
    for (long at = 0; at < count*n*n; at += n*n) \
      scipy_cblas_##letter##gemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, n, n, n, 1, a + at, n, b + at, n, 0, c + at, n); \
  } \
  \
  /* LIBXSMM compiles a kernel for this size once. It is column-major, so the operands swap. */ \
  void xsmm_##letter(int threads, long count, int n, const T *a, const T *b, T *c) \
  { \
    const T alpha = 1, beta = 0; \
    const int flags = 0, prefetch = LIBXSMM_PREFETCH_NONE; \
    const libxsmm_##letter##mmfunction product = \
        libxsmm_##letter##mmdispatch(n, n, n, &n, &n, &n, &alpha, &beta, &flags, &prefetch); \
    _Pragma("omp parallel for num_threads(threads) if (threads > 1)") \
    for (long at = 0; at < count*n*n; at += n*n) \
      product(b + at, a + at, c + at); \
  }

BATCHES(s, float)
BATCHES(d, double)
