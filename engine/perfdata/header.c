/* The header of a perf.data file, its events, and the feature sections that follow its records. */
#include "engine/base/file.h"
#include "engine/base/log.h"
#include "engine/perfdata/perf_file.h"

#include <inttypes.h>

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_ARCH = 6,
    FEATURE_EVENT_DESC = 12,
    FEATURE_WORDS = 4,

    SECTION_SIZE = 16,
    BUILD_ID_ROOM = 20,
    MISC_HAS_BUILD_ID_SIZE = 1 << 15,

    FLAG_FREQUENCY = 10,
    FLAG_PRECISE = 15,
    FLAG_SAMPLE_ID_ALL = 18,
    FLAG_USE_CLOCK = 25,
};

/* A section is an offset and a size. */
static struct cursor read_section(struct cursor *from, struct cursor whole)
{
    cursor_take(&whole, cursor_u64(from));
    return cursor_split(&whole, from->failed ? UINT64_MAX : cursor_u64(from));
}

static char *default_event_name(uint32_t type, uint64_t config)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};

    if (type == PERF_TYPE_HARDWARE && config < G_N_ELEMENTS(hardware))
        return g_strdup(hardware[config]);
    if (type == PERF_TYPE_SOFTWARE && config < G_N_ELEMENTS(software))
        return g_strdup(software[config]);
    return g_strdup_printf("type-%" PRIu32 "/%#" PRIx64, type, config);
}

/* A big-endian compiler lays bit fields out from the top. */
static bool has_flag(uint64_t flags, unsigned flag, bool big_endian)
{
    return flags >> (big_endian ? 63 - flag : flag) & 1;
}

/* Fields that an older perf did not have read as 0. */
static uint64_t field_at(struct cursor bytes, size_t offset, unsigned size)
{
    cursor_take(&bytes, offset);
    return cursor_number(&bytes, size);
}

#define FIELD(bytes, name)                                                                         \
    field_at(bytes, offsetof(struct perf_event_attr, name),                                        \
             sizeof(((struct perf_event_attr *)NULL)->name))

static void add_event(struct perf_file *file, struct cursor bytes, struct cursor ids)
{
    struct perf_attributes *attributes = g_new(struct perf_attributes, 1);
    g_autofree char *name = default_event_name(FIELD(bytes, type), FIELD(bytes, config));
    uint64_t flags = field_at(bytes, offsetof(struct perf_event_attr, read_format) + 8, 8);
    uint64_t sample_type = FIELD(bytes, sample_type);
    bool big_endian = bytes.big_endian;

    *attributes = (struct perf_attributes){
        .event =
            {
                .name = g_string_chunk_insert(file->strings, name),
                .index = file->events->len,
                .precise = has_flag(flags, FLAG_PRECISE, big_endian) ||
                           has_flag(flags, FLAG_PRECISE + 1, big_endian),
                .has_call_graph = sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER),
            },
        .sample_type = sample_type,
        .read_format = FIELD(bytes, read_format),
        .branch_sample_type = FIELD(bytes, branch_sample_type),
        .user_registers = FIELD(bytes, sample_regs_user),
        .period = has_flag(flags, FLAG_FREQUENCY, big_endian) ? 1 : FIELD(bytes, sample_period),
        .sample_id_all = has_flag(flags, FLAG_SAMPLE_ID_ALL, big_endian),
        .clock = has_flag(flags, FLAG_USE_CLOCK, big_endian) ? (int32_t)FIELD(bytes, clockid) : -1,
    };
    g_ptr_array_add(file->events, attributes);
    while (cursor_left(&ids) >= sizeof(uint64_t))
        g_hash_table_insert(file->events_by_id, GSIZE_TO_POINTER(cursor_u64(&ids)), attributes);
}

/* A length, and then a padded string. */
static const char *read_string(struct cursor *from)
{
    struct cursor text = cursor_split(from, cursor_u32(from));
    return cursor_string(&text);
}

static void read_event_names(struct perf_file *file, struct cursor section)
{
    uint32_t count = cursor_u32(&section), size = cursor_u32(&section);

    for (uint32_t i = 0; i < MIN(count, file->events->len); i++) {
        struct perf_attributes *attributes = file->events->pdata[i];
        cursor_take(&section, size);
        uint32_t id_count = cursor_u32(&section);
        const char *name = read_string(&section);
        cursor_take_array(&section, id_count, sizeof(uint64_t));
        if (name[0])
            attributes->event.name = g_string_chunk_insert(file->strings, name);
    }
}

static void read_build_ids(struct perf_file *file, struct cursor section)
{
    while (cursor_left(&section)) {
        cursor_u32(&section);
        uint16_t misc = cursor_u16(&section);
        struct cursor body =
            cursor_split(&section, cursor_u16(&section) - sizeof(struct perf_event_header));
        cursor_u32(&body); /* the pid */
        const uint8_t *bytes = cursor_take(&body, BUILD_ID_ROOM + 4);
        const char *name = cursor_string(&body);
        if (body.failed)
            continue;
        size_t size = misc & MISC_HAS_BUILD_ID_SIZE ? MIN(bytes[BUILD_ID_ROOM], BUILD_ID_ROOM)
                                                    : BUILD_ID_ROOM;
        struct perf_build_id entry = {g_strdup(name), pl_hex(bytes, size)};
        g_array_append_val(file->build_ids, entry);
    }
}

/* Returns whether all that the header promises is there. */
static bool read_features(struct perf_file *file, struct cursor *header, struct cursor table,
                          struct cursor whole)
{
    bool complete = true;

    for (unsigned word = 0; word < FEATURE_WORDS; word++)
        for (uint64_t bits = cursor_u64(header); bits; bits &= bits - 1) {
            unsigned feature = 64 * word + __builtin_ctzll(bits);
            struct cursor section = read_section(&table, whole);
            complete &= !section.failed;
            if (feature == FEATURE_BUILD_ID)
                read_build_ids(file, section);
            else if (feature == FEATURE_EVENT_DESC)
                read_event_names(file, section);
            else if (feature == FEATURE_ARCH && !section.failed)
                file->machine = g_strdup(read_string(&section));
        }
    return complete;
}

static bool read_events(struct perf_file *file, struct cursor *header, struct cursor whole)
{
    uint64_t entry_size = cursor_u64(header);
    struct cursor entries = read_section(header, whole);

    if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
        return false;
    while (cursor_left(&entries) && !entries.failed) {
        struct cursor bytes = cursor_split(&entries, entry_size - SECTION_SIZE);
        add_event(file, bytes, read_section(&entries, whole));
    }
    return !entries.failed && file->events->len > 0;
}

bool pl_perf_header_read(struct perf_file *file, struct cursor whole, struct pl_error *error)
{
    struct cursor header = whole;
    const uint8_t *magic = cursor_take(&header, 8);

    whole.big_endian = header.big_endian = magic && memcmp(magic, "2ELIFREP", 8) == 0;
    if (!magic || (!whole.big_endian && memcmp(magic, "PERFILE2", 8) != 0))
        return pl_fail(error, "%s: not a perf.data file", file->name);
    if (cursor_u64(&header) == 16)
        return pl_fail(error, "%s: recorded in pipe mode, which is not supported", file->name);
    if (!read_events(file, &header, whole))
        return pl_fail(error, "%s: its table of events is damaged or cut short", file->name);

    struct cursor rest = cursor_from(whole, cursor_u64(&header));
    uint64_t size = cursor_u64(&header);
    cursor_take(&header, SECTION_SIZE); /* event types, long unused */
    if (header.failed || rest.failed)
        return pl_fail(error, "%s: its header is damaged or cut short", file->name);

    /* perf fills in the size when it ends. */
    file->unfinished = size == 0 || size > cursor_left(&rest);
    file->data = cursor_split(&rest, file->unfinished ? cursor_left(&rest) : size);
    if (file->unfinished || !read_features(file, &header, rest, whole))
        pl_warn("%s: the recording is cut short; reading what it holds", file->name);
    return true;
}
