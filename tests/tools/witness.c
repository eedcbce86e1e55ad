/* A tool that checks each end against its begin, prints every other event, and counts.
   WITNESS_DECLINES makes it decline fences, and WITNESS_FENCES makes it fence for itself. */
#include <stdatomic.h>

#include "kokkos_tools.h"

static atomic_long begun[4], ended[4], mismatched, serial;
static _Thread_local struct { uint64_t id; int kind; } stack[16];
static _Thread_local int depth;
static Interface host;

static void begin(int kind, uint32_t device, uint64_t *id) {
    if (kind < 3 && getenv("WITNESS_FENCES")) host.fence(device);
    begun[kind]++;
    *id = serial++; /* The first is 0, which is as good an id as any. */
    if (depth < 16) stack[depth].id = *id, stack[depth++].kind = kind;
}

static void end(int kind, uint64_t id) {
    ended[kind]++;
    mismatched += depth == 0 || stack[--depth].id != id || stack[depth].kind != kind;
}

#define PAIR(name, kind) \
    void kokkosp_begin_##name(const char *label, uint32_t device, uint64_t *id) { begin(kind, device, id); } \
    void kokkosp_end_##name(uint64_t id) { end(kind, id); }
PAIR(parallel_for, 0)
PAIR(parallel_reduce, 1)
PAIR(parallel_scan, 2)
PAIR(fence, 3)

void kokkosp_init_library(int position, uint64_t version, uint32_t count, void *devices) {
    printf("> init %d %lu\n", position, version);
}
void kokkosp_request_tool_settings(uint32_t count, Settings *settings) {
    if (getenv("WITNESS_DECLINES")) settings->requires_global_fencing = false;
}
void kokkosp_provide_tool_programming_interface(uint32_t count, Interface interface) {
    host = interface;
    printf("> interface %d\n", interface.fence != NULL);
}
void kokkosp_parse_args(int count, char **words) { printf("> args %d %s\n", count, words[count - 1]); }
void kokkosp_print_help(char *program) { printf("> help %s\n", program); }
void kokkosp_push_profile_region(const char *name) { printf("> push %s\n", name); }
void kokkosp_pop_profile_region(void) { printf("> pop\n"); }
void kokkosp_allocate_data(Space space, const char *label, void *at, uint64_t bytes) {
    printf("> allocate %s %s %lu\n", space.name, label, bytes);
}
void kokkosp_deallocate_data(Space space, const char *label, void *at, uint64_t bytes) {
    printf("> deallocate %s %s %lu\n", space.name, label, bytes);
}
void kokkosp_begin_deep_copy(Space to, const char *to_label, void *to_at, Space from,
                             const char *from_label, void *from_at, uint64_t bytes) {
    printf("> copy %s %s from %s %s %lu\n", to.name, to_label, from.name, from_label, bytes);
}
void kokkosp_end_deep_copy(void) { printf("> copied\n"); }
void kokkosp_create_profile_section(const char *name, uint32_t *id) { *id = 42; }
void kokkosp_start_profile_section(uint32_t id) { printf("> start %u\n", id); }
void kokkosp_stop_profile_section(uint32_t id) { printf("> stop %u\n", id); }
void kokkosp_destroy_profile_section(uint32_t id) { printf("> destroy %u\n", id); }
void kokkosp_profile_event(const char *name) { printf("> event %s\n", name); }
void kokkosp_declare_metadata(const char *key, const char *value) { printf("> %s=%s\n", key, value); }
void kokkosp_dual_view_sync(const char *label, void *at, bool side) { printf("> sync %s %d\n", label, side); }
void kokkosp_dual_view_modify(const char *label, void *at, bool side) { printf("> modify %s %d\n", label, side); }

void kokkosp_finalize_library(void) {
    long unended = 0;
    for (int kind = 0; kind < 4; kind++) unended += begun[kind] - ended[kind];
    printf("witness: for=%ld reduce=%ld scan=%ld fence=%ld unended=%ld mismatched=%ld\n", begun[0],
           begun[1], begun[2], begun[3], unended, mismatched);
}
