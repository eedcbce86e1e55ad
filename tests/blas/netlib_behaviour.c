/* The behaviour of libblas that netlib's testers leave out. It has no error handlers of its own. */

#include <cblas.h>
#include <complex.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(2)))
#define INT(value) (&(int){value})
#define PLAIN CblasColMajor, CblasNoTrans

int isamax_(int *, float *, int *);
int lsame_(const char *, const char *);
double dcabs1_(double complex *);
float complex cdotc_(int *, float complex *, int *, float complex *, int *);
double complex zdotu_(int *, double complex *, int *, double complex *, int *);
void sger_(int *, int *, float *, float *, int *, float *, int *, float *, int *);
void xerbla_array_(const char *, int *, int *);

enum { N = 16, SQUARE = N * N, LARGE = 300 };

static float *filled(int count, float value) {
    float *numbers = malloc(count * sizeof(float));
    for (int i = 0; i < count; i++) numbers[i] = value;
    return numbers;
}

static int all_are(const float *numbers, int count, float value) {
    while (count > 0 && numbers[count - 1] == value) count--;
    return count == 0;
}

static void unread_operands(void) {
    float *ones = filled(SQUARE, 1), *c = filled(SQUARE, 5), *y;
    cblas_sgemm(PLAIN, CblasNoTrans, 0, N, N, 1, NULL, N, NULL, N, 2, NULL, N);
    cblas_sgemm(PLAIN, CblasNoTrans, N, N, 0, 1, NULL, N, NULL, N, 2, c, N);
    CHECK(all_are(c, SQUARE, 10));
    cblas_sgemm(PLAIN, CblasNoTrans, N, N, N, 0, NULL, N, NULL, N, 2, c, N);
    CHECK(all_are(c, SQUARE, 20));
    cblas_sgemm(PLAIN, CblasNoTrans, N, N, N, 1, ones, N, ones, N, 0, c = filled(SQUARE, NAN), N);
    CHECK(all_are(c, SQUARE, N));
    cblas_sgemv(PLAIN, N, N, 1, ones, N, ones, 1, 0, y = filled(N, NAN), 1);
    CHECK(all_are(y, N, N));
    cblas_sgbmv(PLAIN, N, N, 0, 0, 3, ones, 1, ones, 1, 0, y = filled(N, NAN), 1);
    CHECK(all_are(y, N, 3));
}

static void vectors(void) {
    float huge[] = {3e30f, 4e30f}, ties[] = {1, 9, 2, 9}, x[] = {1, 2}, y[] = {10, 20};
    CHECK(fabs(cblas_snrm2(2, huge, 1) / 5e30 - 1) < 1e-6 && fabs(cblas_snrm2(2, huge, -1) / 5e30 - 1) < 1e-6);
    CHECK(isamax_(INT(4), ties, INT(1)) == 2 && cblas_isamax(4, ties, 1) == 1);
    CHECK(isamax_(INT(3), filled(3, 0), INT(1)) == 1);
    CHECK(isamax_(INT(0), ties, INT(1)) == 0 && isamax_(INT(4), ties, INT(-1)) == 0);
    CHECK(cblas_isamax(0, ties, 1) == 0 && cblas_sasum(4, ties, -1) == 0);
    CHECK(cblas_sdot(0, x, 1, y, 1) == 0 && cblas_snrm2(0, x, 1) == 0 && cblas_sasum(0, x, 1) == 0);
    cblas_saxpy(2, 1, x, -1, y, 1);
    cblas_saxpy(2, 1, x + 1, 0, y, 1);
    cblas_sscal(2, 3, y, -1);
    CHECK(y[0] == 14 && y[1] == 23);
}

static void functions_without_a_tester(void) {
    float cancelling[] = {1e8f, 1, -1e8f}, *ones = filled(3, 1);
    CHECK(cblas_dsdot(3, cancelling, 1, ones, 1) == 1 && cblas_sdsdot(3, 2, cancelling, 1, ones, 1) == 3);
    float complex c[] = {1 + 2 * I, 3 - I};
    double complex z[] = {1 + 2 * I, 3 - I};
    CHECK(cdotc_(INT(1), c, INT(1), c + 1, INT(1)) == 1 - 7 * I);
    CHECK(zdotu_(INT(1), z, INT(1), z + 1, INT(1)) == 5 + 5 * I);
    CHECK(dcabs1_(z + 1) == 4 && cblas_scabs1(c) == 3 && lsame_("t", "T") && !lsame_("t", "N"));
    cblas_zdrot(1, z, 1, z + 1, 1, 0, 1);
    CHECK(z[0] == 3 - I && z[1] == -1 - 2 * I);
    double complex a = 3, b = 4 * I, sine;
    double cosine;
    cblas_zrotg(&a, &b, &cosine, &sine);
    CHECK(cabs(a - 5) + fabs(cosine - 0.6) + cabs(sine + 0.8 * I) < 1e-14);
    double d1 = 1, d2 = 1, x1 = 4, x = 4, y = 3, param[5];
    cblas_drotmg(&d1, &d2, &x1, y, param);
    cblas_drotm(1, &x, 1, &y, 1, param);
    CHECK(fabs(y) + fabs(x - x1) + fabs(d1 * x1 * x1 - 25) < 1e-13);
    float left[] = {1, 2, 3, 4}, right[] = {1, 10}, products[] = {NAN, 7, NAN};
    cblas_sgemm_batch_strided(CblasRowMajor, CblasNoTrans, CblasNoTrans, 1, 1, 2, 1, left, 2, 2, right, 1, 0, 0,
                              products, 1, 2, 2);
    CHECK(products[0] == 21 && products[1] == 7 && products[2] == 43);
}

static void bad_arguments(void) {
    float *a = filled(SQUARE, 1), *c = filled(SQUARE, 5);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N - 1, a, N, 0, c, N);
    sger_(INT(N), INT(N), a, a, INT(0), a, INT(1), c, INT(N));
    xerbla_array_("DGETRF and more", INT(6), INT(4));
    CHECK(all_are(c, SQUARE, 5));
}

static void large_product(void) {
    float *a = filled(LARGE * LARGE, 1), *c = filled(LARGE * LARGE, NAN);
    cblas_sgemm(PLAIN, CblasTrans, LARGE, LARGE, LARGE, 1, a, LARGE, a, LARGE, 0, c, LARGE);
    CHECK(all_are(c, LARGE * LARGE, LARGE));
}

/* A flag would be a signal in a program with traps. The kernel is new, and its constants overflow a float. */
static void in_the_callers_environment(void) {
    double x[200] = {3, 0, 4};
    CHECK(feclearexcept(FE_ALL_EXCEPT) == 0 && fesetround(FE_UPWARD) == 0);
    CHECK(cblas_dnrm2(100, x, 2) == 5);
    CHECK(!fetestexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO) && fegetround() == FE_UPWARD);
    CHECK(fesetround(FE_TONEAREST) == 0);
}

static void in_a_forked_child(void) {
    int status;
    large_product();
    if (fork() == 0) large_product(), _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}

/* By now the thread has lost its own variables. The second product has a kernel that is new. */
static void at_exit(void) {
    large_product();
    double x = 3, product = NAN;
    cblas_dgemm(PLAIN, CblasNoTrans, 1, 1, 1, 1, &x, 1, &x, 1, 0, &product, 1);
    CHECK(product == 9);
    puts("done");
}

int main(int count, char **words) {
    /* The library must find its kernels from anywhere. */
    CHECK(chdir("/") == 0);
    if (count == 2 && strcmp(words[1], "vast") == 0) {
        /* No device has room for a copy of this vector, so it is never read. */
        printf("%g\n", cblas_snrm2(1 << 20, filled(1, 0), 1 << 30));
        return 0;
    }
    unread_operands();
    in_the_callers_environment();
    vectors();
    functions_without_a_tester();
    bad_arguments();
    in_a_forked_child();
    return atexit(at_exit);
}
