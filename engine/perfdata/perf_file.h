/*
 * A recording as perf writes it: a file, a pipe or a folder of files, compressed or not. This gives
 * what it declares, and its records in the order in which they were written. The format is in the
 * kernel's tools/perf/Documentation/perf.data-file-format.txt.
 */
#ifndef PLUMBLINE_ENGINE_PERFDATA_PERF_FILE_H
#define PLUMBLINE_ENGINE_PERFDATA_PERF_FILE_H

#include "engine/perfdata/stream.h"

enum {
    PERF_FEATURE_COUNT = 256
};

struct perf_attributes {
    struct pl_event event;
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t user_registers; /* a bit for each, in perf's numbering */
    uint64_t interrupt_registers;
    uint64_t period; /* for samples that carry none */
    bool sample_id_all;
    bool inherit;
    bool has_branch_counters; /* it, or another event of its group, asked for them */
    bool is_off_cpu;          /* its raw data describes a sleep */
    int32_t clock;            /* a clockid_t, or -1 for perf's own */
    GBytes *raw, *ids;        /* its perf_event_attr and its 64-bit ids, as recorded */
};

struct perf_build_id {
    char *name;
    char *build_id;
};

/* A piped recording adds to its events, features and build ids as its records are read. */
struct perf_file {
    char *name; /* for messages */
    bool big_endian;
    GPtrArray *events; /* struct perf_attributes */
    GHashTable *events_by_id;
    GBytes *features[PERF_FEATURE_COUNT]; /* as recorded, or NULL */
    char *machine, *os_release, *host;    /* uname -m, -r and -n, or NULL */
    GArray *build_ids;                    /* struct perf_build_id: the host's, not a guest's */
    GStringChunk *strings;
    size_t declared_size; /* roughly, the memory that all these take */

    GPtrArray *parts; /* struct record_stream: one, unless it is a folder */
};

/* path may be "-" for standard input. */
struct perf_file *pl_perf_file_open(const char *path, struct pl_error *error);
void pl_perf_file_close(struct perf_file *file);

/* Reads the next record of a part, or sets record->type to 0 at its end. A record's bytes last
 * until the next call. Records that only declare something, or carry others, are not given. */
bool pl_perf_file_next_of(struct perf_file *file, unsigned part, struct perf_record *record,
                          struct pl_error *error);

/* NULL if no event has that id. */
static inline struct perf_attributes *pl_perf_event_by_id(const struct perf_file *file, uint64_t id)
{
    return g_hash_table_lookup(file->events_by_id, GSIZE_TO_POINTER(id));
}

/* For tables whose keys are 64-bit numbers; GLib's own would look at half of each. */
static inline guint hash_wide_key(const void *key)
{
    return (GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

#endif
