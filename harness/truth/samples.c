#include "harness/truth/samples.h"

#include <linux/perf_event.h>

#define MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define PLAIN (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD)
#define WITH_STACKS (PLAIN | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Offsets in the file's header, and in records. */
enum {
    HEADER_ATTRIBUTES = 24,
    HEADER_DATA = 40,
    RECORD_PID = 8,
    COMM_NAME = 16,
    MAP_START = 16,
    MAP_PATH = 72,
    SAMPLE_PC = 8,
    SAMPLE_PID = 16,
    SAMPLE_TIME = 24,
    SAMPLE_PERIOD = 32,
    SAMPLE_CHAIN = 40,
};

struct sample_span {
    const struct pl_arch *arch;
    const uint8_t *bytes;
    uint64_t size;
};

struct sampled_task {
    GArray *maps;
    unsigned serial;
};

struct sample_reader {
    char *path;
    GMappedFile *mapped;
    struct sample_span rest;
    uint64_t register_mask;
    GHashTable *tasks; /* by pid */
    GHashTable *names;
    unsigned serials;
    struct raw_sample sample;
};

uint64_t read_number(const struct pl_arch *arch, const uint8_t *bytes, unsigned size)
{
    uint64_t value = 0;

    for (unsigned i = 0; i < size; i++)
        value = value << 8 | bytes[arch->big_endian ? i : size - 1 - i];
    return value;
}

void write_number(const struct pl_arch *arch, uint8_t *bytes, unsigned size, uint64_t value)
{
    for (unsigned i = 0; i < size; i++, value >>= 8)
        bytes[arch->big_endian ? size - 1 - i : i] = (uint8_t)value;
}

/* Cut to what there is. */
static struct sample_span part(struct sample_span span, uint64_t offset, uint64_t size)
{
    offset = MIN(offset, span.size);
    return (struct sample_span){span.arch, span.bytes + offset, MIN(size, span.size - offset)};
}

/* 0 if it is not there. */
static uint64_t field(struct sample_span span, uint64_t offset, unsigned size)
{
    span = part(span, offset, size);
    return span.size == size ? read_number(span.arch, span.bytes, size) : 0;
}

static const char *text_at(struct sample_span span, uint64_t offset)
{
    span = part(span, offset, UINT64_MAX);
    return memchr(span.bytes, 0, span.size) ? (const char *)span.bytes : "";
}

static void task_free(void *task)
{
    g_array_unref(((struct sampled_task *)task)->maps);
    g_free(task);
}

static struct sampled_task *task_of(struct sample_reader *reader, uint64_t pid)
{
    struct sampled_task *task = g_hash_table_lookup(reader->tasks, GUINT_TO_POINTER(pid));

    if (!task) {
        task = g_new(struct sampled_task, 1);
        *task = (struct sampled_task){g_array_new(FALSE, FALSE, sizeof(struct raw_map)),
                                      ++reader->serials};
        g_hash_table_insert(reader->tasks, GUINT_TO_POINTER(pid), task);
    }
    return task;
}

/* Code that a program patches is mapped again in parts, which leaves the rest as it was. */
static void add_map(struct sample_reader *reader, struct sampled_task *task, struct raw_map map)
{
    for (unsigned i = task->maps->len; i-- > 0;) {
        const struct raw_map *old = &g_array_index(task->maps, struct raw_map, i);
        if (old->start >= map.start + map.size || map.start >= old->start + old->size)
            continue;
        if (old->start - old->offset == map.start - map.offset && strcmp(old->path, map.path) == 0)
            return;
        g_array_remove_index(task->maps, i);
    }
    g_array_append_val(task->maps, map);
    task->serial = ++reader->serials;
}

static void inherit(struct sample_reader *reader, uint64_t pid, uint64_t parent_pid)
{
    const struct sampled_task *parent = task_of(reader, parent_pid);
    struct sampled_task *child = task_of(reader, pid);

    if (child == parent)
        return;
    g_array_unref(child->maps);
    *child = (struct sampled_task){g_array_copy(parent->maps), parent->serial};
}

static void read_stack(struct raw_sample *sample, struct sample_span rest)
{
    struct sample_span room = part(rest, 8, field(rest, 0, 8));

    sample->stack = room.bytes;
    sample->stack_size = MIN(room.size, field(rest, 8 + room.size, 8));
    struct sample_span spare = part(room, (sample->stack_size + 7) & ~UINT64_C(7), UINT64_MAX);
    if (spare.size == BELOW_STACK_SIZE + 8) {
        sample->below = spare.bytes;
        sample->registers[rest.arch->status] = field(spare, BELOW_STACK_SIZE, 8);
    }
}

static void read_sample(struct sample_reader *reader, struct sample_span record)
{
    const struct sampled_task *task = task_of(reader, field(record, SAMPLE_PID, 4));
    struct raw_sample *sample = &reader->sample;
    struct sample_span chain = part(record, SAMPLE_CHAIN + 8, 8 * field(record, SAMPLE_CHAIN, 8));
    uint64_t offset = SAMPLE_CHAIN + 8 + chain.size + 8; /* past the registers' ABI */

    *sample = (struct raw_sample){
        .pid = (int32_t)field(record, SAMPLE_PID, 4),
        .tid = (int32_t)field(record, SAMPLE_PID + 4, 4),
        .time = field(record, SAMPLE_TIME, 8),
        .period = field(record, SAMPLE_PERIOD, 8),
        .chain = chain.bytes,
        .chain_count = chain.size / 8,
        .maps = task->maps,
        .maps_serial = task->serial,
    };
    for (uint64_t mask = reader->register_mask; mask; mask &= mask - 1, offset += 8)
        sample->registers[pl_reg_by_perf(record.arch, __builtin_ctzll(mask))] =
            field(record, offset, 8);
    sample->registers[record.arch->pc] = field(record, SAMPLE_PC, 8);
    read_stack(sample, part(record, offset, UINT64_MAX));
}

static void follow(struct sample_reader *reader, struct sample_span record)
{
    uint64_t type = field(record, 0, 4), misc = field(record, 4, 2);
    uint64_t pid = field(record, RECORD_PID, 4);

    if (type == PERF_RECORD_FORK) {
        inherit(reader, pid, field(record, RECORD_PID + 4, 4));
    } else if (type == PERF_RECORD_COMM) {
        g_hash_table_add(reader->names, (char *)text_at(record, COMM_NAME));
        if (misc & PERF_RECORD_MISC_COMM_EXEC)
            g_hash_table_remove(reader->tasks, GUINT_TO_POINTER(pid));
    } else if (type == PERF_RECORD_MMAP2 && !(misc & PERF_RECORD_MISC_MMAP_DATA)) {
        add_map(reader, task_of(reader, pid),
                (struct raw_map){field(record, MAP_START, 8), field(record, MAP_START + 8, 8),
                                 field(record, MAP_START + 16, 8), text_at(record, MAP_PATH)});
    }
}

bool sample_reader_next(struct sample_reader *reader, const struct raw_sample **sample,
                        struct pl_error *error)
{
    for (*sample = NULL; reader->rest.size && !*sample;) {
        uint64_t size = field(reader->rest, offsetof(struct perf_event_header, size), 2);
        if (size < sizeof(struct perf_event_header) || size > reader->rest.size)
            return pl_fail(error, "%s: a record has an impossible size", reader->path);

        struct sample_span record = part(reader->rest, 0, size);
        reader->rest = part(reader->rest, size, UINT64_MAX);
        if (field(record, 0, 4) == PERF_RECORD_SAMPLE) {
            read_sample(reader, record);
            *sample = &reader->sample;
        } else {
            follow(reader, record);
        }
    }
    return true;
}

GHashTable *sample_reader_names(const struct sample_reader *reader)
{
    return reader->names;
}

struct sample_reader *sample_reader_open(const char *path, const struct pl_arch *arch,
                                         struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, &problem);

    if (!mapped) {
        pl_fail(error, "%s: %s", path, problem->message);
        return NULL;
    }
    struct sample_span file = {arch,
                               (const uint8_t *)g_mapped_file_get_contents(mapped) ?: (uint8_t *)"",
                               g_mapped_file_get_length(mapped)};
    struct sample_span attributes =
        part(file, field(file, HEADER_ATTRIBUTES, 8), PERF_ATTR_SIZE_VER3);
    uint64_t type = field(attributes, offsetof(struct perf_event_attr, sample_type), 8);
    if (field(file, 0, 8) != MAGIC || (type != WITH_STACKS && type != PLAIN)) {
        pl_fail(error, "%s: not a recording with stacks from `plumbline record`", path);
        return NULL;
    }

    struct sample_reader *reader = g_new(struct sample_reader, 1);
    *reader = (struct sample_reader){
        .path = g_strdup(path),
        .mapped = g_steal_pointer(&mapped),
        .rest = part(file, field(file, HEADER_DATA, 8), field(file, HEADER_DATA + 8, 8)),
        .register_mask = field(attributes, offsetof(struct perf_event_attr, sample_regs_user), 8),
        .tasks = g_hash_table_new_full(NULL, NULL, NULL, task_free),
        .names = g_hash_table_new(g_str_hash, g_str_equal),
    };
    return reader;
}

void sample_reader_close(struct sample_reader *reader)
{
    g_hash_table_unref(reader->names);
    g_hash_table_unref(reader->tasks);
    g_mapped_file_unref(reader->mapped);
    g_free(reader->path);
    g_free(reader);
}
