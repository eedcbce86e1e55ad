/* Calls the code of examples/stencil.toml and a plain loop in turn: `emitted N` prints the best seconds
   of each, or fails if their results differ. See emitted.py. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void Stencil(float *restrict lap, int n, const float *restrict u);

Stencil laplace;

static void plain(float *restrict lap, int n, const float *restrict u) {
#pragma omp parallel for
    for (long y = 0; y < n; y++) {
        const float *above = u + y * (n + 2) + 1, *row = above + n + 2, *below = row + n + 2;
        for (long x = 0; x < n; x++)
            lap[y * n + x] = above[x] + below[x] + row[x - 1] + row[x + 1] - 4 * row[x];
    }
}

static double best(Stencil *stencil, float *lap, int n, const float *u) {
    double least = 1e9, end = omp_get_wtime() + 0.2;
    for (double start; (start = omp_get_wtime()) < end;) {
        stencil(lap, n, u);
        double seconds = omp_get_wtime() - start;
        least = seconds < least ? seconds : least;
    }
    return least;
}

int main(int count, char **words) {
    long n = atoi(words[1]), bytes = (n + 2) * (n + 2) * sizeof(float);
    float *u = malloc(bytes), *ours = calloc(bytes, 1), *theirs = calloc(bytes, 1);
    /* Small integers, so that sums are exact in any order. */
    for (long at = 0; at < (n + 2) * (n + 2); at++) u[at] = at * at % 17;
    printf("%g ", best(laplace, ours, n, u));
    printf("%g\n", best(plain, theirs, n, u));
    return memcmp(ours, theirs, bytes) != 0;
}
