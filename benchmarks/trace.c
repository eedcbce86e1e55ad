/* Times begin and end pairs: `trace CHAIN...` prints the median nanoseconds of a pair for each chain.
   With -DTOOL it is a tool that does nothing, and with -DCOUNTS too, one that only counts. */
#include "../tests/tools/kokkos_tools.h"

#ifdef TOOL
uint64_t count;

void kokkosp_begin_parallel_for(const char *name, uint32_t device, uint64_t *id) {
#ifdef COUNTS
    *id = ++count;
#endif
}

void kokkosp_end_parallel_for(uint64_t id) {
#ifdef COUNTS
    count++;
#endif
}
#else
#include <time.h>

enum { PAIRS = 100000, ROUNDS = 200 };

static void fence(uint32_t device) {}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

static double time_pair(void *tool) {
    Begin begin = (Begin)dlsym(tool, "kokkosp_begin_parallel_for");
    End end = (End)dlsym(tool, "kokkosp_end_parallel_for");
    double start = now();
    for (int pair = 0; pair < PAIRS; pair++) {
        uint64_t id = 0;
        begin("a kernel's name", 0, &id);
        end(id);
    }
    return (now() - start) / PAIRS;
}

static int compare(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

int main(int count, char **chains) {
    void *tools[count];
    double times[count][ROUNDS];
    for (int k = 1; k < count; k++) {
        bool wants_fences;
        setenv("KOKKOS_TOOLS_LIBS", chains[k], 1);
        tools[k] = start_tool(chains[k], fence, &wants_fences);
    }
    /* The tools take turns, so that they meet the same noise. */
    for (int round = 0; round < ROUNDS; round++) {
        for (int k = 1; k < count; k++) times[k][round] = time_pair(tools[k]);
    }
    for (int k = 1; k < count; k++) {
        qsort(times[k], ROUNDS, sizeof(double), compare);
        printf("%f\n", times[k][ROUNDS / 2]);
    }
}
#endif
