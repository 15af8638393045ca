/* The records in one file of a recording, with those that are compressed unpacked. */
#ifndef PLUMBLINE_ENGINE_PERFDATA_STREAM_H
#define PLUMBLINE_ENGINE_PERFDATA_STREAM_H

#include "engine/perfdata/source.h"

#include <linux/perf_event.h>

/* Records that perf writes itself, beside the kernel's. */
enum {
    PERF_RECORD_FIRST_OF_TOOL = 64,
    PERF_RECORD_HEADER_ATTR = 64,
    PERF_RECORD_HEADER_TRACING_DATA = 66,
    PERF_RECORD_HEADER_BUILD_ID = 67,
    PERF_RECORD_FINISHED_ROUND = 68,
    PERF_RECORD_AUXTRACE = 71,
    PERF_RECORD_EVENT_UPDATE = 78,
    PERF_RECORD_TIME_CONV = 79,
    PERF_RECORD_HEADER_FEATURE = 80,
    PERF_RECORD_COMPRESSED = 81,
    PERF_RECORD_COMPRESSED2 = 83,
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    bool is_mapped; /* its bytes last as long as the file is open */
    struct cursor body;
};

/* What it means when a stream's bytes stop in the middle of a record, or make no sense. */
enum stream_end {
    STREAM_SIZED,      /* a header says where the records end, so either is damage */
    STREAM_OPEN_ENDED, /* the first is a cut, to be warned of */
    STREAM_UNFINISHED, /* a cut is already known, so either is just the end */
};

struct record_stream;

/* Takes over the source, whose unread bytes are the records. */
struct record_stream *pl_record_stream_new(struct source source, enum stream_end end);
void pl_record_stream_free(struct record_stream *stream);

/* A second stream over the records to come, which gives no warnings. NULL for a pipe, or once
 * unpacking has begun. */
struct record_stream *pl_record_stream_preview(const struct record_stream *stream);

/* Sets record->type to 0 at the end. A record's bytes last until the next call. */
bool pl_record_stream_next(struct record_stream *stream, struct perf_record *record,
                           struct pl_error *error);

const struct source *pl_record_stream_source(const struct record_stream *stream);

/* The type of the next record as it is stored, or 0 if there is none. */
uint32_t pl_record_stream_peek(struct record_stream *stream);

/* Says that the last record given is damaged, and returns false. */
bool pl_record_stream_reject(const struct record_stream *stream, struct pl_error *error);

#endif
