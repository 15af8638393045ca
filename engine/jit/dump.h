/* A jitdump file. The format is in the kernel's tools/perf/Documentation/jitdump-specification.txt.
 */
#ifndef PLUMBLINE_ENGINE_JIT_DUMP_H
#define PLUMBLINE_ENGINE_JIT_DUMP_H

#include "engine/jit/code.h"
#include "engine/perfdata/clock.h"
#include "engine/space/space.h"

/* A piece of code came to be at an address, by a load or by a move. */
struct placement {
    uint64_t time;
    uint64_t address;
    uint32_t pid;
    struct jit_code *code;
};

struct jit_dump {
    char *path;
    GBytes *contents;
    struct jit_target target;
    uint32_t pid;         /* as the runtime's records have it, perhaps inside a container */
    bool has_cycle_times; /* its times are those of the processor's own counter */
    GPtrArray *codes;     /* struct jit_code */
    GArray *placements;   /* in order of time */
    bool is_ready;        /* its clock has been held against the recording's */
};

/* Fails on a bad header. Warns of a damaged or unfinished record, and keeps what it can. */
struct jit_dump *pl_jit_dump_read(const char *path, GBytes *contents, struct pl_error *error);
void pl_jit_dump_free(struct jit_dump *dump);

struct mapping pl_placement_mapping(const struct placement *placement);

/* Turns times that count cycles into those of the recording. */
void pl_jit_dump_convert_times(struct jit_dump *dump, const struct cycle_clock *clock);

/* Keeps only the placements whose addresses no other code had, and dates them all from time 0. */
void pl_jit_dump_drop_reused(struct jit_dump *dump);

#endif
