/* Hands a recording's samples to a reader of cores, a bounded number at a time. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_CORES_BATCH_H
#define PLUMBLINE_HARNESS_PROFILERS_CORES_BATCH_H

#include "harness/profilers/adapter.h"

/* Cores of one program, each named TIME.core, with leading zeros so that they sort by time. */
struct core_batch {
    const struct profiler *profiler;
    const char *folder; /* holds nothing else */
    const char *program;
    const char *debug_folders; /* where the mapped files' debug files are, joined by colons */
    /* A walk may go round in circles. One with so many real frames is longer than any true stack.
     */
    unsigned too_deep;
    unsigned
        *frame_limit; /* starts as too_deep; a reader that counts inlined frames may raise it */
    unsigned count;
    const char *const *paths;
    const uint64_t *times;
    const char *output; /* a file for what the reader prints */
    FILE *lines;        /* the answer */
    unsigned *failures; /* in a row */
};

typedef enum reply batch_reader(const struct core_batch *batch, void *data, struct pl_error *error);

/* Writes the lines of every batch to the file raw. */
enum reply read_as_cores(const struct profiler *profiler, const struct question *question,
                         const char *raw, batch_reader *read, void *data, struct pl_error *error);

/* The same for a built-in reader, whose lines are the whole answer. */
enum reply ask_core_reader(const struct profiler *profiler, const struct question *question,
                           const char *program, batch_reader *read, struct pl_error *error);

/* Writes the line for one core, and takes over the reference to frames. */
void core_answer(const struct core_batch *batch, unsigned index, json_t *frames);

/* Makes the error a finding about one core. Returns false once so many have failed in a row that
 * the reader is taken not to work at all. */
bool core_failure(const struct core_batch *batch, unsigned index, const struct pl_error *error);

#endif
