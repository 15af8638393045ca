#include "engine/perfdata/perf_copy.h"

#include "engine/base/bytes.h"
#include "engine/perfdata/order.h"
#include "engine/perfdata/sample.h"

#include <sys/mman.h>

enum {
    HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    IDENTITY_SIZE = 24, /* a mapped file's device and inode */
    RECORDS_IN_ROUND = 256,
    RECORD_AUXTRACE_INFO = 70,

    FEATURE_TRACING_DATA = 1,
    /* These describe how the input was stored. */
    FEATURE_FOLDER = 24,
    FEATURE_COMPRESSED = 27,
};

struct copy {
    const struct perf_file *declared;
    FILE *output;
    Bytes pending;
    uint64_t written;
    const struct added_mapping *next, *end;
};

static void flush(struct copy *copy)
{
    fwrite(copy->pending.data->str, 1, bytes_size(&copy->pending), copy->output);
    copy->written += bytes_size(&copy->pending);
    g_string_truncate(copy->pending.data, 0);
}

static void append_all(Bytes *out, GBytes *contents)
{
    bytes_append(out, g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));
}

static void begin_record(Bytes *out, uint32_t type, uint16_t misc)
{
    bytes_number(out, 4, type);
    bytes_number(out, 2, misc);
    bytes_number(out, 2, 0);
}

static void end_record(struct copy *copy)
{
    bytes_set(&copy->pending, offsetof(struct perf_event_header, size), 2,
              bytes_size(&copy->pending));
    flush(copy);
}

static void append_task(Bytes *out, int32_t pid)
{
    bytes_number(out, 4, pid);
    bytes_number(out, 4, pid);
}

/* What ends each record of the kernel's. An id of 0 stands for the first event. */
static void append_sample_id(struct copy *copy, const struct added_mapping *mapping)
{
    const struct perf_attributes *first = copy->declared->events->pdata[0];
    uint64_t type = first->sample_id_all ? first->sample_type : 0;
    uint64_t zeros =
        type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    Bytes *out = &copy->pending;

    if (type & PERF_SAMPLE_TID)
        append_task(out, mapping->pid);
    if (type & PERF_SAMPLE_TIME)
        bytes_number(out, 8, mapping->time);
    bytes_fill(out, bytes_size(out) + sizeof(uint64_t) * __builtin_popcountll(zeros));
}

static void write_mappings_until(struct copy *copy, uint64_t time)
{
    Bytes *out = &copy->pending;

    for (; copy->next < copy->end && copy->next->time <= time; copy->next++) {
        const struct added_mapping *mapping = copy->next;

        begin_record(out, PERF_RECORD_MMAP2,
                     PERF_RECORD_MISC_USER |
                         (mapping->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA));
        append_task(out, mapping->pid);
        bytes_number(out, 8, mapping->start);
        bytes_number(out, 8, mapping->size);
        bytes_number(out, 8, mapping->offset);
        bytes_fill(out, bytes_size(out) + IDENTITY_SIZE);
        bytes_number(out, 4, mapping->executable ? PROT_READ | PROT_EXEC : PROT_READ);
        bytes_number(out, 4, MAP_PRIVATE);
        bytes_string(out, mapping->path);
        bytes_align(out, 8);
        append_sample_id(copy, mapping);
        end_record(copy);
    }
}

/* The records come out in order of time, so a round may end anywhere. */
static bool write_records(struct copy *copy, struct perf_file *file, struct record_order *order,
                          struct pl_error *error)
{
    struct perf_record record;

    for (uint64_t count = 1; pl_record_order_next(order, &record, error); count++) {
        if (!record.type || ferror(copy->output)) {
            write_mappings_until(copy, UINT64_MAX);
            return true;
        }
        if (record.type == PERF_RECORD_AUXTRACE || record.type == RECORD_AUXTRACE_INFO)
            return pl_fail(error, "%s: it holds a processor trace, which cannot be copied",
                           file->name);
        uint64_t time = pl_perf_record_time(file, &record);
        if (record.type == PERF_RECORD_SAMPLE || (time && time != UINT64_MAX))
            write_mappings_until(copy, time);
        begin_record(&copy->pending, record.type, record.misc);
        bytes_append(&copy->pending, record.body.at, cursor_left(&record.body));
        end_record(copy);
        if (count % RECORDS_IN_ROUND == 0) {
            begin_record(&copy->pending, PERF_RECORD_FINISHED_ROUND, 0);
            end_record(copy);
        }
    }
    return false;
}

/* Writes each event's attributes and then each one's ids. Returns the size of one of the first. */
static uint64_t write_events(struct copy *copy)
{
    const GPtrArray *events = copy->declared->events;
    struct perf_attributes *const *all = (struct perf_attributes *const *)events->pdata;
    Bytes *out = &copy->pending;
    uint64_t room = 0;

    for (unsigned i = 0; i < events->len; i++)
        room = MAX(room, g_bytes_get_size(all[i]->raw));
    uint64_t ids = HEADER_SIZE + events->len * (room + SECTION_SIZE);
    bytes_fill(out, HEADER_SIZE);
    for (unsigned i = 0; i < events->len; i++) {
        size_t start = bytes_size(out);
        append_all(out, all[i]->raw);
        bytes_fill(out, start + room);
        bytes_set(out, start + offsetof(struct perf_event_attr, size), 4, room);
        bytes_number(out, 8, ids);
        bytes_number(out, 8, g_bytes_get_size(all[i]->ids));
        ids += g_bytes_get_size(all[i]->ids);
    }
    for (unsigned i = 0; i < events->len; i++)
        append_all(out, all[i]->ids);
    bytes_align(out, 8);
    flush(copy);
    return room + SECTION_SIZE;
}

static bool keeps_feature(const struct copy *copy, unsigned feature)
{
    return copy->declared->features[feature] && feature != FEATURE_FOLDER &&
           feature != FEATURE_COMPRESSED;
}

static void write_features(struct copy *copy)
{
    Bytes *out = &copy->pending;
    size_t entry = 0;

    for (unsigned i = 0; i < PERF_FEATURE_COUNT; i++)
        if (keeps_feature(copy, i))
            bytes_fill(out, bytes_size(out) + SECTION_SIZE);
    for (unsigned i = 0; i < PERF_FEATURE_COUNT; i++)
        if (keeps_feature(copy, i)) {
            bytes_set(out, entry, 8, copy->written + bytes_size(out));
            bytes_set(out, entry + 8, 8, g_bytes_get_size(copy->declared->features[i]));
            append_all(out, copy->declared->features[i]);
            entry += SECTION_SIZE;
        }
    flush(copy);
}

static void write_header(struct copy *copy, uint64_t event_size, uint64_t data, uint64_t data_end)
{
    Bytes *out = &copy->pending;

    bytes_append(out, out->big_endian ? "2ELIFREP" : "PERFILE2", 8);
    bytes_number(out, 8, HEADER_SIZE);
    bytes_number(out, 8, event_size);
    bytes_number(out, 8, HEADER_SIZE);
    bytes_number(out, 8, event_size * copy->declared->events->len);
    bytes_number(out, 8, data);
    bytes_number(out, 8, data_end - data);
    bytes_fill(out, bytes_size(out) + SECTION_SIZE); /* event types, long unused */
    for (unsigned first = 0; first < PERF_FEATURE_COUNT; first += 64) {
        uint64_t bits = 0;
        for (unsigned bit = 0; bit < 64; bit++)
            bits |= (uint64_t)keeps_feature(copy, first + bit) << bit;
        bytes_number(out, 8, bits);
    }
    fseeko(copy->output, 0, SEEK_SET);
    flush(copy);
}

/* perf refuses tracepoints without their formats, which the reader does not keep from a pipe. */
static bool lacks_tracing_data(const struct perf_file *file)
{
    for (unsigned i = 0; i < file->events->len && !file->features[FEATURE_TRACING_DATA]; i++) {
        GBytes *raw = ((const struct perf_attributes *)file->events->pdata[i])->raw;
        struct cursor attributes =
            cursor_over(g_bytes_get_data(raw, NULL), g_bytes_get_size(raw), file->big_endian);
        if (cursor_u32(&attributes) == PERF_TYPE_TRACEPOINT)
            return true;
    }
    return false;
}

bool pl_perf_copy(const char *path, const struct perf_file *declared, const GArray *mappings,
                  FILE *output, struct pl_error *error)
{
    const struct added_mapping *first = (const struct added_mapping *)mappings->data;

    if (lacks_tracing_data(declared))
        return pl_fail(error,
                       "%s: the formats of its tracepoints cannot be copied; record into a "
                       "file, not a pipe",
                       path);
    struct perf_file *file = pl_perf_file_open(path, error);
    if (!file)
        return false;

    struct record_order *order = pl_record_order_new(file);
    struct copy copy = {declared, output, bytes_new(declared->big_endian, 8),
                        0,        first,  first ? first + mappings->len : NULL};
    uint64_t event_size = write_events(&copy), data = copy.written;
    bool copied = write_records(&copy, file, order, error);
    uint64_t data_end = copy.written;
    write_features(&copy);
    write_header(&copy, event_size, data, data_end);
    bytes_clear(&copy.pending);
    pl_record_order_free(order);
    pl_perf_file_close(file);
    return copied;
}
