/* Copies a recording into one plain perf.data file, with mappings added. */
#ifndef PLUMBLINE_ENGINE_PERFDATA_PERF_COPY_H
#define PLUMBLINE_ENGINE_PERFDATA_PERF_COPY_H

#include "engine/perfdata/perf_file.h"

#include <stdio.h>

struct added_mapping {
    uint64_t time; /* it goes before the first record that is no earlier */
    int32_t pid;
    uint64_t start, size, offset;
    const char *path;
    bool executable;
};

/* declared is the same recording, read to its end, since a pipe's declares things as it goes.
 * mappings is in order of time. */
bool pl_perf_copy(const char *path, const struct perf_file *declared, const GArray *mappings,
                  FILE *output, struct pl_error *error);

#endif
