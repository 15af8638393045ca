#include "engine/perfdata/declarations.h"

#include "engine/base/file.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

enum {
    BUILD_ID_ROOM = 20,
    MISC_HAS_BUILD_ID_SIZE = 1 << 15,
    UPDATE_NAME = 2,

    FLAG_INHERIT = 1,
    FLAG_EXCLUDE_USER = 4,
    FLAG_EXCLUDE_KERNEL = 5,
    FLAG_FREQUENCY = 10,
    FLAG_PRECISE = 15,
    FLAG_SAMPLE_ID_ALL = 18,
    FLAG_USE_CLOCK = 25,

    SAMPLE_BRANCH_COUNTERS = 1 << 19,

    ENTRY_OVERHEAD = 256,
    ID_OVERHEAD = 8, /* times its size */
};

static bool has_room_for(struct perf_file *file, size_t size)
{
    file->declared_size += size + ENTRY_OVERHEAD;
    return file->declared_size <= MAX_DECLARED_SIZE;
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

/* A big-endian compiler lays bit fields out from the top. */
static bool has_flag(struct cursor bytes, unsigned flag)
{
    uint64_t flags = field_at(bytes, offsetof(struct perf_event_attr, read_format) + 8, 8);
    return flags >> (bytes.big_endian ? 63 - flag : flag) & 1;
}

/* For a recording that never got to name its events. */
static char *default_event_name(struct cursor bytes)
{
    static const char *const hardware[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
    uint64_t type = FIELD(bytes, type), config = FIELD(bytes, config);
    const char *scope = has_flag(bytes, FLAG_EXCLUDE_KERNEL) ? ":u"
                        : has_flag(bytes, FLAG_EXCLUDE_USER) ? ":k"
                                                             : "";

    /* The upper half of a hardware event's number says which kind of core counts it. */
    if (type == PERF_TYPE_HARDWARE && (uint32_t)config < G_N_ELEMENTS(hardware))
        return g_strconcat(hardware[(uint32_t)config], scope, NULL);
    if (type == PERF_TYPE_SOFTWARE && config < G_N_ELEMENTS(software))
        return g_strconcat(software[config], scope, NULL);
    return g_strdup_printf("type-%" PRIu64 "/%#" PRIx64 "%s", type, config, scope);
}

/* Counters and timers interrupt a little late. Faults, tracepoints and breakpoints on code are
 * taken at their own instruction. */
static bool is_precise(struct cursor bytes)
{
    uint64_t type = FIELD(bytes, type), config = FIELD(bytes, config);

    return has_flag(bytes, FLAG_PRECISE) || has_flag(bytes, FLAG_PRECISE + 1) ||
           type == PERF_TYPE_TRACEPOINT ||
           (type == PERF_TYPE_BREAKPOINT && FIELD(bytes, bp_type) == HW_BREAKPOINT_X) ||
           (type == PERF_TYPE_SOFTWARE && config != PERF_COUNT_SW_CPU_CLOCK &&
            config != PERF_COUNT_SW_TASK_CLOCK);
}

static GBytes *copy_of(struct cursor bytes)
{
    return g_bytes_new(bytes.at, cursor_left(&bytes));
}

bool pl_perf_declare_event(struct perf_file *file, struct cursor attributes, struct cursor ids)
{
    if (ids.failed || cursor_left(&attributes) < PERF_ATTR_SIZE_VER0 ||
        !has_room_for(file, cursor_left(&attributes) + ID_OVERHEAD * cursor_left(&ids)))
        return false;

    struct perf_attributes *event = g_new(struct perf_attributes, 1);
    g_autofree char *name = default_event_name(attributes);
    uint64_t sample_type = FIELD(attributes, sample_type);
    *event = (struct perf_attributes){
        .event =
            {
                .name = g_string_chunk_insert(file->strings, name),
                .index = file->events->len,
                .precise = is_precise(attributes),
                .has_call_graph = sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER),
            },
        .sample_type = sample_type,
        .read_format = FIELD(attributes, read_format),
        .branch_sample_type = FIELD(attributes, branch_sample_type),
        .user_registers = FIELD(attributes, sample_regs_user),
        .interrupt_registers = FIELD(attributes, sample_regs_intr),
        .period = has_flag(attributes, FLAG_FREQUENCY) ? 1 : FIELD(attributes, sample_period),
        .sample_id_all = has_flag(attributes, FLAG_SAMPLE_ID_ALL),
        .inherit = has_flag(attributes, FLAG_INHERIT),
        .has_branch_counters = FIELD(attributes, branch_sample_type) & SAMPLE_BRANCH_COUNTERS,
        .clock = has_flag(attributes, FLAG_USE_CLOCK) ? (int32_t)FIELD(attributes, clockid) : -1,
        .raw = copy_of(attributes),
        .ids = copy_of(ids),
    };
    g_ptr_array_add(file->events, event);
    while (cursor_left(&ids) >= sizeof(uint64_t))
        g_hash_table_insert(file->events_by_id, GSIZE_TO_POINTER(cursor_u64(&ids)), event);
    return true;
}

/* A length, and then a padded string. */
static const char *read_string(struct cursor *from)
{
    struct cursor text = cursor_split(from, cursor_u32(from));
    return cursor_string(&text);
}

static bool read_text(struct cursor section, char **text)
{
    const char *found = read_string(&section);

    g_free(*text);
    *text = found[0] ? g_strdup(found) : NULL;
    return !section.failed;
}

static void name_event(struct perf_file *file, struct perf_attributes *event, const char *name)
{
    if (!event || !name[0])
        return;
    event->event.name = g_string_chunk_insert_const(file->strings, name);
    event->is_off_cpu = event->sample_type & PERF_SAMPLE_RAW && strcmp(name, "offcpu-time") == 0;
    event->event.has_call_graph |= event->is_off_cpu;
}

/* The kernel writes branch counters in the samples of a whole group if any member asks for them. */
static bool read_groups(struct perf_file *file, struct cursor section)
{
    struct perf_attributes **events = (struct perf_attributes **)file->events->pdata;
    uint64_t end = 0;

    for (uint32_t groups = cursor_u32(&section); groups && !section.failed; groups--) {
        read_string(&section);
        uint64_t leader = cursor_u32(&section), count = cursor_u32(&section);
        bool has_counters = false;

        leader = MAX(leader, end);
        end = MIN(leader + count, file->events->len);
        for (uint64_t i = leader; i < end; i++)
            has_counters |= events[i]->has_branch_counters;
        for (uint64_t i = leader; i < end; i++)
            events[i]->has_branch_counters = has_counters;
    }
    return !section.failed;
}

static bool read_event_names(struct perf_file *file, struct cursor section)
{
    uint32_t count = cursor_u32(&section), size = cursor_u32(&section);

    for (uint32_t i = 0; i < count && !section.failed; i++) {
        cursor_take(&section, size);
        uint64_t id_count = cursor_u32(&section);
        const char *name = read_string(&section);
        struct cursor ids = cursor_split(&section, id_count * sizeof(uint64_t));
        struct perf_attributes *event =
            id_count ? pl_perf_event_by_id(file, cursor_u64(&ids)) : NULL;
        name_event(file, event || i >= file->events->len ? event : file->events->pdata[i], name);
    }
    return !section.failed;
}

static bool read_build_id(struct perf_file *file, uint16_t misc, struct cursor body)
{
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

    cursor_u32(&body); /* the pid */
    const uint8_t *bytes = cursor_take(&body, BUILD_ID_ROOM + 4);
    const char *name = cursor_string(&body);
    if (body.failed)
        return false;

    size_t size =
        misc & MISC_HAS_BUILD_ID_SIZE ? MIN(bytes[BUILD_ID_ROOM], BUILD_ID_ROOM) : BUILD_ID_ROOM;
    if (size && mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER) {
        struct perf_build_id entry = {g_strdup(name), pl_hex(bytes, size)};
        g_array_append_val(file->build_ids, entry);
    }
    return has_room_for(file, strlen(name));
}

static bool read_build_ids(struct perf_file *file, struct cursor section)
{
    while (cursor_left(&section)) {
        cursor_u32(&section);
        uint16_t misc = cursor_u16(&section);
        size_t size = cursor_u16(&section) - sizeof(struct perf_event_header);
        if (!read_build_id(file, misc, cursor_split(&section, size)))
            return false;
    }
    return true;
}

bool pl_perf_declare_feature(struct perf_file *file, uint64_t feature, struct cursor section)
{
    if (section.failed || !has_room_for(file, cursor_left(&section)))
        return false;
    if (feature >= PERF_FEATURE_COUNT || !cursor_left(&section))
        return true;
    g_clear_pointer(&file->features[feature], g_bytes_unref);
    file->features[feature] = copy_of(section);
    switch (feature) {
    case PERF_FEATURE_BUILD_ID:
        return read_build_ids(file, section);
    case PERF_FEATURE_EVENT_DESC:
        return read_event_names(file, section);
    case PERF_FEATURE_GROUP_DESC:
        return read_groups(file, section);
    case PERF_FEATURE_ARCH:
        return read_text(section, &file->machine);
    case PERF_FEATURE_HOSTNAME:
        return read_text(section, &file->host);
    case PERF_FEATURE_OS_RELEASE:
        return read_text(section, &file->os_release);
    default:
        return true;
    }
}

static bool read_update(struct perf_file *file, struct cursor body)
{
    uint64_t kind = cursor_u64(&body), id = cursor_u64(&body);

    if (kind == UPDATE_NAME)
        name_event(file, pl_perf_event_by_id(file, id), cursor_string(&body));
    return !body.failed && has_room_for(file, cursor_left(&body));
}

bool pl_perf_declare(struct perf_file *file, const struct perf_record *record)
{
    struct cursor body = record->body;

    if (record->type == PERF_RECORD_HEADER_ATTR) {
        struct cursor attributes = cursor_split(&body, MAX(FIELD(body, size), PERF_ATTR_SIZE_VER0));
        return pl_perf_declare_event(file, attributes, body);
    }
    if (record->type == PERF_RECORD_HEADER_FEATURE) {
        uint64_t feature = cursor_u64(&body);
        return pl_perf_declare_feature(file, feature, body);
    }
    if (record->type == PERF_RECORD_HEADER_BUILD_ID)
        return read_build_id(file, record->misc, body);
    return read_update(file, record->body);
}
