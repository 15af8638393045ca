/* A perf-PID.map file: a line of "START SIZE NAME" for each function, in hexadecimal. */
#ifndef PLUMBLINE_ENGINE_JIT_PERF_MAP_H
#define PLUMBLINE_ENGINE_JIT_PERF_MAP_H

#include "engine/jit/code.h"
#include "engine/space/space.h"

struct perf_map {
    char *path;
    GStringChunk *names;
    GPtrArray *codes;    /* struct jit_code */
    struct space *space; /* has them as jitted code; where lines overlap, the later one wins */
};

/* Anyone can write to /tmp. Says no, with a warning, to another user's file, and to one that was
 * last written before its process started. That is in nanoseconds since 1970, or 0 if unknown. */
bool pl_perf_map_is_trusted(const char *path, const char *recording, int64_t started);

/* Leaves out bad lines, with one warning. */
struct perf_map *pl_perf_map_read(const char *path, GBytes *contents);
void pl_perf_map_free(struct perf_map *map);

#endif
