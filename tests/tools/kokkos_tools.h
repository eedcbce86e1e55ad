/* The part of the Kokkos Tools interface that the test programs use, and a host's way to load a tool. */
#pragma once
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { char name[64]; } Space;
typedef struct { bool requires_global_fencing; char padding[255]; } Settings;
typedef struct { void (*fence)(uint32_t device); void *spare[31]; } Interface;
typedef void (*Begin)(const char *name, uint32_t device, uint64_t *id);
typedef void (*End)(uint64_t id);

/* Calls the function `name` of a tool, whose parameters have the parenthesized `types`. */
#define CALL(tool, name, types, ...) \
    do { \
        void (*function) types = (void (*) types)dlsym(tool, "kokkosp_" name); \
        if (function) function(__VA_ARGS__); \
    } while (0)

/* Starts the first library of a `;`-separated list, and says whether it wants global fences. */
static inline void *start_tool(const char *list, void (*fence)(uint32_t), bool *wants_fences) {
    void *tool = dlopen(strtok(strdup(list), ";"), RTLD_NOW | RTLD_GLOBAL);
    if (!tool) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    Settings settings = {.requires_global_fencing = true};
    CALL(tool, "init_library", (int, uint64_t, uint32_t, void *), 0, 20240906, 0, NULL);
    CALL(tool, "request_tool_settings", (uint32_t, Settings *), 1, &settings);
    CALL(tool, "provide_tool_programming_interface", (uint32_t, Interface), 1,
         (Interface){.fence = fence});
    *wants_fences = settings.requires_global_fencing;
    return tool;
}
