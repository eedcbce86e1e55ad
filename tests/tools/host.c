/* A host that counts its fences: `host THREADS ROUNDS [nested|reentrant|others|unfinished|unfenced|killed|forked]`.
   In each round, each thread runs two parallel fors in turn, a reduce and a scan. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kokkos_tools.h"

static void *tool;
static Begin begins[4];
static End ends[4];
static long rounds;
static const char *mode = "";
static atomic_long fences, misdirected;
static _Thread_local uint32_t expected_device;
static _Thread_local bool is_fencing;
static pthread_barrier_t start;

static bool in_mode(const char *name) { return !strcmp(mode, name); }

static void launch(int kind, const char *name, uint32_t device, int depth) {
    uint64_t id = 12345;
    uint32_t outer = expected_device;
    expected_device = device;
    begins[kind](name, device, &id);
    if (depth) launch(kind, "inner", device + 1, depth - 1);
    if (!in_mode("unfinished")) ends[kind](id);
    expected_device = outer;
}

static void fence(uint32_t device) {
    uint64_t id = 0;
    fences++;
    misdirected += device != expected_device;
    if (begins[3]) begins[3]("fence", device, &id);
    if (in_mode("reentrant") && !is_fencing) {
        is_fencing = true;
        launch(2, "from a fence", 7, 0);
        is_fencing = false;
    }
    if (ends[3]) ends[3](id);
}

static void *work(void *thread) {
    uint32_t device = 2u << 24 | 1u << 17 | (uint32_t)(uintptr_t)thread << 4 | 3;
    pthread_barrier_wait(&start);
    for (long round = 0; round < rounds; round++) {
        launch(0, "first", device, in_mode("nested"));
        launch(0, "second", device, 0);
        launch(1, "sum", device, 0);
        launch(2, "a \"<b>\" \xc3\xa9\xff", device, 0);
    }
    return NULL;
}

static void send_other_events(void) {
    Space host = {"Host"}, gpu = {"Cuda"};
    uint32_t section = 0;
    char *words[] = {"host", "--flag", NULL};
    CALL(tool, "parse_args", (int, char **), 2, words);
    CALL(tool, "print_help", (char *), "host");
    CALL(tool, "push_profile_region", (const char *), "solve");
    CALL(tool, "allocate_data", (Space, const char *, void *, uint64_t), gpu, "a", (void *)16, 80);
    CALL(tool, "begin_deep_copy",
         (Space, const char *, void *, Space, const char *, void *, uint64_t),
         gpu, "a", (void *)16, host, "b", (void *)32, 40);
    CALL(tool, "end_deep_copy", (void));
    CALL(tool, "deallocate_data", (Space, const char *, void *, uint64_t), gpu, "a", (void *)16, 80);
    CALL(tool, "pop_profile_region", (void));
    CALL(tool, "create_profile_section", (const char *, uint32_t *), "io", &section);
    CALL(tool, "start_profile_section", (uint32_t), section);
    CALL(tool, "stop_profile_section", (uint32_t), section);
    CALL(tool, "destroy_profile_section", (uint32_t), section);
    CALL(tool, "profile_event", (const char *), "checkpoint");
    CALL(tool, "declare_metadata", (const char *, const char *), "key", "value");
    CALL(tool, "dual_view_sync", (const char *, void *, bool), "v", (void *)48, true);
    CALL(tool, "dual_view_modify", (const char *, void *, bool), "v", (void *)48, false);
}

int main(int count, char **words) {
    static const char *kinds[] = {"parallel_for", "parallel_reduce", "parallel_scan", "fence"};
    int threads = atoi(words[1]);
    rounds = atol(words[2]);
    if (count > 3) mode = words[3];
    bool wants_fences;
    tool = start_tool(getenv("KOKKOS_TOOLS_LIBS"), in_mode("unfenced") ? NULL : fence, &wants_fences);
    for (int kind = 0; kind < 4; kind++) {
        char name[64];
        sprintf(name, "kokkosp_begin_%s", kinds[kind]);
        begins[kind] = (Begin)dlsym(tool, name);
        sprintf(name, "kokkosp_end_%s", kinds[kind]);
        ends[kind] = (End)dlsym(tool, name);
    }
    if (in_mode("others")) send_other_events();

    pthread_t workers[threads];
    pthread_barrier_init(&start, NULL, threads);
    for (long k = 0; k < threads; k++) pthread_create(&workers[k], NULL, work, (void *)k);
    for (long k = 0; k < threads; k++) pthread_join(workers[k], NULL);
    if (in_mode("killed")) raise(SIGKILL);
    if (in_mode("forked")) {
        if (fork() == 0) launch(0, "child", 0, 0);
        else wait(NULL);
    }
    CALL(tool, "finalize_library", (void));

    long peak_kib = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak_kib);
    printf("host: global=%d fences=%ld misdirected=%ld peak_kib=%ld\n", wants_fences, fences,
           misdirected, peak_kib);
}
