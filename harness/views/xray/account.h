/* What the calls of an XRay log add up to, and their export as a trace. */
#ifndef PLUMBLINE_HARNESS_VIEWS_XRAY_ACCOUNT_H
#define PLUMBLINE_HARNESS_VIEWS_XRAY_ACCOUNT_H

#include "engine/plumbline.h"

#include <glib.h>
#include <stdio.h>

struct function_account {
    uint32_t id;
    const char *name; /* NULL if it is not known */
    uint64_t calls, unfinished;
    uint64_t total_ticks; /* of the calls that are inside no other call of the function */
    uint64_t self_ticks;
};

struct xray_object {
    struct pl_image *image; /* NULL, like its map, if no binary was named for it */
    const struct pl_xray_map *map;
};

struct accounting {
    struct pl_xray_log *log;
    struct xray_object objects[PL_XRAY_OBJECT_COUNT];
    double frequency; /* 0 if it is not known; the trace then takes a tick for a nanosecond */
    FILE *trace;      /* gets each call in Chrome's trace event format; may be NULL */
};

/* Which of the log's objects a binary must be; or -1, after a warning, if that cannot be told. */
int find_object(const struct accounting *accounting, struct xray_object binary);

/* Reads the log to its end. Returns a struct function_account for each function in it, those with
 * the most time of their own first. */
GPtrArray *account_calls(const struct accounting *accounting);

static inline uint64_t nanoseconds_of(uint64_t ticks, double frequency)
{
    return (uint64_t)MIN((double)ticks * (1e9 / frequency), 0x1p62);
}

/* From the symbol table, or else from the debug info. NULL if neither has one. */
const char *xray_function_name(struct pl_image *image, const struct pl_xray_function *function);

#endif
