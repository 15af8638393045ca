/* The fields of a sample record, and those that follow any other record. */
#ifndef PLUMBLINE_ENGINE_PERFDATA_SAMPLE_H
#define PLUMBLINE_ENGINE_PERFDATA_SAMPLE_H

#include "engine/perfdata/perf_file.h"

enum {
    PERF_BRANCH_SIZE = 24 /* from, to and flags */
};

struct perf_sample {
    struct pl_sample public;
    const struct perf_attributes *attributes;
    uint16_t misc;
    struct cursor counters;  /* for pl_perf_sample_next_counter() */
    struct cursor callchain; /* 64-bit entries */
    struct cursor branches;  /* the latest first */
    struct cursor registers; /* 64-bit entries, for the bits of attributes->user_registers */
    struct cursor stack;
    uint64_t unknown_register_flags; /* if any, the fields after those registers were not read */
};

/* Fails if the record is too short for its fields, or names no known event. Leaves comm unset. */
bool pl_perf_sample_parse(const struct perf_file *file, const struct perf_record *record,
                          struct perf_sample *sample);

/* Takes the next of the counts that were read with the sample. *id is 0 if they come without. */
bool pl_perf_sample_next_counter(struct perf_sample *sample, uint64_t *id, uint64_t *value);

/* NULL if the record names no known event. */
const struct perf_attributes *pl_perf_record_event(const struct perf_file *file,
                                                   const struct perf_record *record);

/* 0 if the record has none. */
uint64_t pl_perf_record_time(const struct perf_file *file, const struct perf_record *record);
bool pl_perf_record_has_time(const struct perf_file *file, const struct perf_record *record);

#endif
