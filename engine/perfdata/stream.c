#include "engine/perfdata/stream.h"

#include "engine/base/log.h"

#include <inttypes.h>
#include <zstd.h>

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),

    /* What compressed bytes may unpack to: a start, and so much more for each of them. Stack copies
     * that never change pack some thousands to 1, and a sample's time alone takes a byte or two. */
    FREE_BYTES = 64 << 20,
    BYTES_PER_PACKED_BYTE = 8192,
    FREE_RECORDS = 1 << 18,
    RECORDS_PER_PACKED_BYTE = 16,
};

/* The compressed records of a file make one zstd stream, cut wherever a record was full. */
struct unpacker {
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool drained; /* nothing more comes without another compressed record */
    struct cursor unread;
    uint64_t bytes_in, bytes_out, records_out;
    uint8_t window[WINDOW_SIZE];
};

struct record_stream {
    struct source source;
    enum stream_end end;
    struct unpacker *unpacker;
    uint64_t offset; /* of the last record taken from the source */
    bool quiet, ended, has_trace;
};

enum read_outcome {
    GOT_RECORD,
    NEEDS_MORE,
    DAMAGED,
    FAILED, /* and the error is set */
};

struct record_stream *pl_record_stream_new(struct source source, enum stream_end end)
{
    struct record_stream *stream = g_new(struct record_stream, 1);

    *stream = (struct record_stream){.source = source, .end = end};
    return stream;
}

void pl_record_stream_free(struct record_stream *stream)
{
    if (stream->unpacker)
        ZSTD_freeDStream(stream->unpacker->zstd);
    g_free(stream->unpacker);
    pl_source_clear(&stream->source);
    g_free(stream);
}

struct record_stream *pl_record_stream_preview(const struct record_stream *stream)
{
    if (!stream->source.mapping || stream->unpacker)
        return NULL;
    struct record_stream *copy = pl_record_stream_new(pl_source_copy(&stream->source), stream->end);
    copy->quiet = true;
    return copy;
}

bool pl_record_stream_reject(const struct record_stream *stream, struct pl_error *error)
{
    return pl_fail(error, "%s: the record at byte %" PRIu64 " is damaged", stream->source.name,
                   stream->offset);
}

const struct source *pl_record_stream_source(const struct record_stream *stream)
{
    return &stream->source;
}

uint32_t pl_record_stream_peek(struct record_stream *stream)
{
    struct pl_error met_again;

    pl_source_fill(&stream->source, HEADER_SIZE, &met_again);
    struct cursor header = stream->source.unread;
    return cursor_u32(&header);
}

/* Takes nothing unless a whole record is there. */
static inline enum read_outcome take_record(struct cursor *bytes, struct perf_record *record)
{
    if (cursor_left(bytes) < HEADER_SIZE)
        return NEEDS_MORE;

    struct cursor rest = *bytes;
    record->type = cursor_u32(&rest);
    record->misc = cursor_u16(&rest);
    uint16_t size = cursor_u16(&rest);
    if (!record->type || size < HEADER_SIZE)
        return DAMAGED;
    record->body = cursor_split(&rest, size - HEADER_SIZE);
    if (rest.failed)
        return NEEDS_MORE;
    /* Samples with stacks are long, and mostly of one size. */
    if (cursor_left(&rest) > 4 * (size_t)size)
        __builtin_prefetch(rest.at + 4 * (size_t)size);
    *bytes = rest;
    return GOT_RECORD;
}

static enum read_outcome take_stored(struct record_stream *stream, struct perf_record *record,
                                     struct pl_error *error)
{
    struct source *source = &stream->source;

    pl_source_release_pages(source);
    stream->offset = source_offset(source);
    record->is_mapped = source->mapping != NULL;
    for (;;) {
        enum read_outcome outcome = take_record(&source->unread, record);
        size_t left = cursor_left(&source->unread);
        if (outcome != NEEDS_MORE)
            return outcome;
        if (!pl_source_fill(source, left + 1, error))
            return FAILED;
        if (cursor_left(&source->unread) == left)
            return NEEDS_MORE;
    }
}

static bool unpack_more(struct record_stream *stream, struct pl_error *error)
{
    struct unpacker *unpacker = stream->unpacker;
    uint8_t *room = window_compact(unpacker->window, &unpacker->unread);
    ZSTD_outBuffer out = {room, unpacker->window + WINDOW_SIZE - room, 0};
    size_t before = unpacker->packed.pos;
    size_t status = ZSTD_decompressStream(unpacker->zstd, &out, &unpacker->packed);

    if (ZSTD_isError(status))
        return pl_fail(error, "%s: cannot decompress the record at byte %" PRIu64 ": %s",
                       stream->source.name, stream->offset, ZSTD_getErrorName(status));
    unpacker->drained = unpacker->packed.pos == unpacker->packed.size && out.pos < out.size;
    unpacker->unread.end += out.pos;
    unpacker->bytes_in += unpacker->packed.pos - before;
    unpacker->bytes_out += out.pos;
    if (unpacker->bytes_out > FREE_BYTES + BYTES_PER_PACKED_BYTE * unpacker->bytes_in ||
        unpacker->records_out > FREE_RECORDS + RECORDS_PER_PACKED_BYTE * unpacker->bytes_in)
        return pl_fail(error,
                       "%s: refused as a decompression bomb: %" PRIu64 " bytes unpack to %" PRIu64,
                       stream->source.name, unpacker->bytes_in, unpacker->bytes_out);
    return true;
}

static bool is_compressed(const struct perf_record *record)
{
    return record->type == PERF_RECORD_COMPRESSED || record->type == PERF_RECORD_COMPRESSED2;
}

static enum read_outcome take_unpacked(struct record_stream *stream, struct perf_record *record,
                                       struct pl_error *error)
{
    struct unpacker *unpacker = stream->unpacker;
    enum read_outcome outcome;

    while ((outcome = take_record(&unpacker->unread, record)) == NEEDS_MORE && !unpacker->drained)
        if (!unpack_more(stream, error))
            return FAILED;
    if (outcome != GOT_RECORD)
        return outcome;
    unpacker->records_out++;
    record->is_mapped = false;
    return is_compressed(record) ? DAMAGED : GOT_RECORD;
}

static enum read_outcome start_unpacking(struct record_stream *stream,
                                         const struct perf_record *record)
{
    struct cursor packed = record->body;

    /* The newer kind is padded, and so states its size. */
    if (record->type == PERF_RECORD_COMPRESSED2)
        packed = cursor_split(&packed, cursor_u64(&packed));
    if (packed.failed)
        return DAMAGED;
    if (!stream->unpacker) {
        stream->unpacker = g_new0(struct unpacker, 1);
        stream->unpacker->zstd = ZSTD_createDStream();
        stream->unpacker->unread.big_endian = packed.big_endian;
    }
    stream->unpacker->packed = (ZSTD_inBuffer){packed.at, cursor_left(&packed), 0};
    stream->unpacker->drained = !cursor_left(&packed);
    return GOT_RECORD;
}

/* Two kinds of record are followed by bytes that their size does not count. */
static enum read_outcome skip_payload(struct record_stream *stream, struct perf_record *record,
                                      struct pl_error *error)
{
    bool is_trace = record->type == PERF_RECORD_AUXTRACE, whole;
    uint64_t size = is_trace ? cursor_u64(&record->body) : cursor_u32(&record->body);

    if (record->body.failed)
        return DAMAGED;
    if (is_trace && !stream->has_trace && !stream->quiet)
        pl_warn("%s: its hardware trace is not decoded; `perf inject --itrace` makes samples of it",
                stream->source.name);
    stream->has_trace |= is_trace;
    if (!pl_source_skip(&stream->source, size, &whole, error))
        return FAILED;
    return whole ? GOT_RECORD : NEEDS_MORE;
}

static enum read_outcome take_next(struct record_stream *stream, struct perf_record *record,
                                   struct pl_error *error)
{
    enum read_outcome outcome;

    do {
        if (stream->unpacker && (outcome = take_unpacked(stream, record, error)) != NEEDS_MORE)
            return outcome;
        if ((outcome = take_stored(stream, record, error)) != GOT_RECORD)
            return outcome;
        if (is_compressed(record))
            outcome = start_unpacking(stream, record);
        else if (record->type == PERF_RECORD_AUXTRACE ||
                 record->type == PERF_RECORD_HEADER_TRACING_DATA)
            outcome = skip_payload(stream, record, error);
        else
            break;
    } while (outcome == GOT_RECORD);
    return outcome;
}

bool pl_record_stream_next(struct record_stream *stream, struct perf_record *record,
                           struct pl_error *error)
{
    enum read_outcome outcome = stream->ended ? NEEDS_MORE : take_next(stream, record, error);

    if (outcome == GOT_RECORD)
        return true;
    *record = (struct perf_record){0};
    if (stream->ended)
        return true;
    stream->ended = true;
    if (outcome == FAILED || stream->end == STREAM_UNFINISHED)
        return outcome != FAILED;

    bool is_cut = stream->offset < stream->source.end_offset;
    if (outcome == DAMAGED || (is_cut && stream->end == STREAM_SIZED))
        return pl_record_stream_reject(stream, error);
    if (!stream->quiet && (is_cut || (stream->unpacker && cursor_left(&stream->unpacker->unread))))
        pl_warn("%s: the recording is cut short in the middle of a record; read what it holds",
                stream->source.name);
    return true;
}
