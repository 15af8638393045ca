/* The header of a perf.data file, and the tables that it points to. */
#include "engine/perfdata/header.h"

#include "engine/base/log.h"
#include "engine/perfdata/declarations.h"

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    FEATURELESS_HEADER_SIZE = 72,
    SECTION_SIZE = 16,
    FEATURE_WORDS = PERF_FEATURE_COUNT / 64,
};

/* A section is an offset and a size. */
static struct cursor read_section(struct cursor *from, struct cursor whole)
{
    cursor_take(&whole, cursor_u64(from));
    uint64_t size = cursor_u64(from);
    return cursor_split(&whole, from->failed ? UINT64_MAX : size);
}

/* The first magic is the same in both byte orders, so there the header's size has to tell. */
static bool read_magic(struct cursor *header)
{
    const uint8_t *magic = cursor_take(header, MAGIC_SIZE);

    if (!magic)
        return false;
    if (memcmp(magic, "PERFFILE", MAGIC_SIZE) == 0) {
        struct cursor size = *header;
        header->big_endian = cursor_u64(&size) > UINT32_MAX;
        return true;
    }
    header->big_endian = memcmp(magic, "2ELIFREP", MAGIC_SIZE) == 0;
    return header->big_endian || memcmp(magic, "PERFILE2", MAGIC_SIZE) == 0;
}

static bool read_events(struct perf_file *file, struct cursor *header, struct cursor whole)
{
    uint64_t entry_size = cursor_u64(header);
    struct cursor entries = read_section(header, whole);

    while (cursor_left(&entries)) {
        struct cursor attributes = cursor_split(&entries, entry_size - SECTION_SIZE);
        if (!pl_perf_declare_event(file, attributes, read_section(&entries, whole)))
            return false;
    }
    return file->events->len > 0;
}

/* The set is an array of longs, so a big-endian 32-bit writer has the halves of each word the other
 * way round. Every perf records the host's name, which shows which way it is. */
static void read_feature_set(struct cursor *header, uint64_t set[FEATURE_WORDS])
{
    for (unsigned i = 0; i < FEATURE_WORDS; i++)
        set[i] = cursor_u64(header);
    if (header->big_endian && !(set[0] >> PERF_FEATURE_HOSTNAME & 1) &&
        set[0] >> (32 + PERF_FEATURE_HOSTNAME) & 1)
        for (unsigned i = 0; i < FEATURE_WORDS; i++)
            set[i] = set[i] << 32 | set[i] >> 32;
}

/* Returns whether all that the header promises is there. */
static bool read_features(struct perf_file *file, const uint64_t set[FEATURE_WORDS],
                          struct cursor table, struct cursor whole)
{
    bool complete = true;

    for (unsigned feature = 0; feature < PERF_FEATURE_COUNT; feature++)
        if (set[feature / 64] >> feature % 64 & 1)
            complete &= pl_perf_declare_feature(file, feature, read_section(&table, whole));
    return complete;
}

static bool read_file_header(struct perf_file *file, struct source *source,
                             struct perf_layout *layout, struct pl_error *error)
{
    struct cursor whole = source->unread, header = cursor_from(whole, MAGIC_SIZE);
    uint64_t header_size = cursor_u64(&header), features[FEATURE_WORDS] = {0};

    if (header_size < FEATURELESS_HEADER_SIZE || header_size > cursor_left(&whole))
        return pl_fail(error, "%s: its header is damaged or cut short", file->name);
    if (!read_events(file, &header, whole))
        return pl_fail(error, "%s: its table of events is damaged or cut short", file->name);

    uint64_t offset = cursor_u64(&header), size = cursor_u64(&header);
    struct cursor rest = cursor_from(whole, offset);
    cursor_take(&header, SECTION_SIZE); /* event types, long unused */
    if (header_size > FEATURELESS_HEADER_SIZE)
        read_feature_set(&header, features);
    if (header.failed || rest.failed || offset < header_size)
        return pl_fail(error, "%s: its header is damaged or cut short", file->name);

    /* perf fills in the size, and adds the features, when it ends. */
    bool unfinished = size == 0 || size > cursor_left(&rest);
    source->unread = cursor_split(&rest, unfinished ? cursor_left(&rest) : size);
    source->end_offset = offset + cursor_left(&source->unread);
    layout->end = unfinished ? STREAM_UNFINISHED : STREAM_SIZED;
    layout->has_more_parts = features[0] >> PERF_FEATURE_DIR_FORMAT & 1;
    if (unfinished)
        pl_warn("%s: the recording is cut short%s; reading what it holds", file->name,
                size ? "" : ", as when perf record is killed");
    else if (!read_features(file, features, rest, whole))
        pl_warn("%s: the recording is cut short or damaged after its records, so build ids and "
                "event names may be lost",
                file->name);
    return true;
}

bool pl_perf_header_read(struct perf_file *file, struct source *source, struct perf_layout *layout,
                         struct pl_error *error)
{
    if (!pl_source_fill(source, PIPE_HEADER_SIZE, error))
        return false;

    struct cursor header = source->unread;
    if (!cursor_left(&header))
        return pl_fail(error, "%s: empty, so not a perf.data file", file->name);
    if (!read_magic(&header))
        return pl_fail(error, "%s: not a perf.data file", file->name);
    file->big_endian = source->unread.big_endian = header.big_endian;
    if (cursor_u64(&header) == PIPE_HEADER_SIZE) {
        source->unread = header;
        *layout = (struct perf_layout){.end = STREAM_OPEN_ENDED};
        return true;
    }
    /* A file's features come last, so one that arrives on a pipe is first copied whole. */
    return (source->mapping || pl_source_spool(source, error)) &&
           read_file_header(file, source, layout, error);
}
