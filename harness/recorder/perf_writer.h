/* Writes a perf.data file as perf on the guest would have: in the guest's byte order. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PERF_WRITER_H
#define PLUMBLINE_HARNESS_RECORDER_PERF_WRITER_H

#include "harness/recorder/channel.h"

#include <glib.h>
#include <stdio.h>

struct perf_description {
    const struct pl_arch *arch;
    const char *event_name;
    uint64_t period;
    uint32_t stack_size; /* 0: samples have neither registers nor a stack */
};

struct perf_writer;

/* The stream must be seekable. Its errors are left for its owner to find. */
struct perf_writer *perf_writer_new(FILE *stream, const struct perf_description *description);
void perf_writer_free(struct perf_writer *writer);

/* Each takes its time, pid and tid from the event. */
void perf_write_comm(struct perf_writer *writer, const struct event *event, const char *comm,
                     bool exec);
void perf_write_fork(struct perf_writer *writer, const struct event *event,
                     const struct fork_event *parent);
void perf_write_exit(struct perf_writer *writer, const struct event *event);
void perf_write_mmap(struct perf_writer *writer, const struct event *event,
                     const struct map_event *map, const char *path);

/* state may be NULL if the description has no stack size. */
void perf_write_sample(struct perf_writer *writer, const struct event *event, uint64_t pc,
                       const struct sample_event *state);

void perf_writer_add_build_id(struct perf_writer *writer, const char *path,
                              const GByteArray *build_id);

/* The bytes written so far. */
uint64_t perf_writer_size(const struct perf_writer *writer);

/* Writes the tables that follow the records, and the header. */
void perf_writer_finish(struct perf_writer *writer);

#endif
