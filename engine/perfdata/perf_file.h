/*
 * A perf.data file: what its header declares, and its records in the order in which they were
 * written. The format is in the kernel's tools/perf/Documentation/perf.data-file-format.txt.
 */
#ifndef PLUMBLINE_ENGINE_PERF_FILE_H
#define PLUMBLINE_ENGINE_PERF_FILE_H

#include "engine/base/cursor.h"
#include "engine/plumbline.h"

#include <linux/perf_event.h>

/* Records that perf writes itself, beside the kernel's. */
enum {
    PERF_RECORD_FIRST_OF_TOOL = 64,
    PERF_RECORD_FINISHED_ROUND = 68,
};

struct perf_attributes {
    struct pl_event event;
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t user_registers; /* a bit for each, in perf's numbering */
    uint64_t period;         /* for samples that carry none */
    bool sample_id_all;
    int32_t clock; /* a clockid_t, or -1 for perf's own */
};

struct perf_build_id {
    char *name;
    char *build_id;
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct cursor body;
};

struct perf_file {
    char *name; /* for messages */
    GMappedFile *mapping;
    struct cursor data; /* the records that are yet to be read */
    bool unfinished;    /* its writer never got to the end, or the end was lost */
    GPtrArray *events;  /* struct perf_attributes */
    GHashTable *events_by_id;
    GStringChunk *strings;
    char *machine;     /* uname -m, or NULL */
    GArray *build_ids; /* struct perf_build_id */
};

struct perf_file *pl_perf_file_open(const char *path, struct pl_error *error);
void pl_perf_file_close(struct perf_file *file);

/* Sets record->type to 0 at the end. A record's bytes last as long as the file is open. */
bool pl_perf_file_next(struct perf_file *file, struct perf_record *record, struct pl_error *error);

/* Reads the header of a file, whose byte order it works out. */
bool pl_perf_header_read(struct perf_file *file, struct cursor whole, struct pl_error *error);

#endif
