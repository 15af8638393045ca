#include "harness/recorder/perf_writer.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <time.h>

enum {
    HEADER_SIZE = 104,
    ATTRIBUTES_SIZE = PERF_ATTR_SIZE_VER5,
    EVENT_ID = 1,
    RECORD_FINISHED_ROUND = 68,
    RECORDS_IN_ROUND = 256,
    BUILD_ID_ROOM = 20,
    MISC_HAS_BUILD_ID_SIZE = 1 << 15,
};

/* The bits of perf_event_attr's flags. */
enum flag {
    FLAG_INHERIT = 1,
    FLAG_EXCLUDE_KERNEL = 5,
    FLAG_EXCLUDE_HYPERVISOR = 6,
    FLAG_MMAP = 8,
    FLAG_COMM = 9,
    FLAG_TASK = 13,
    FLAG_PRECISE_LOW = 15,
    FLAG_PRECISE_HIGH = 16,
    FLAG_MMAP_DATA = 17,
    FLAG_SAMPLE_ID_ALL = 18,
    FLAG_EXCLUDE_USER_CALLCHAIN = 22,
    FLAG_MMAP2 = 23,
    FLAG_COMM_EXEC = 24,
    FLAG_USE_CLOCK = 25,
};

struct perf_writer {
    FILE *stream;
    struct perf_description description;
    uint64_t register_mask;
    pl_reg registers[64]; /* by perf's number */
    GByteArray *bytes;    /* not yet written */
    GTree *build_ids;     /* path to GByteArray */
    uint64_t data_offset, size;
    unsigned records;
};

static void put_bytes(struct perf_writer *writer, const void *bytes, size_t size)
{
    g_byte_array_append(writer->bytes, bytes, size);
}

static void put_zeros(struct perf_writer *writer, size_t size)
{
    g_byte_array_set_size(writer->bytes, writer->bytes->len + size);
    memset(writer->bytes->data + writer->bytes->len - size, 0, size);
}

static void set(struct perf_writer *writer, size_t offset, unsigned size, uint64_t value)
{
    value = writer->description.arch->big_endian ? GUINT64_TO_BE(value << (64 - 8 * size))
                                                 : GUINT64_TO_LE(value);
    memcpy(writer->bytes->data + offset, &value, size);
}

static void put(struct perf_writer *writer, unsigned size, uint64_t value)
{
    g_byte_array_set_size(writer->bytes, writer->bytes->len + size);
    set(writer, writer->bytes->len - size, size, value);
}

static size_t padded_size(const char *text)
{
    return (strlen(text) + 8) & ~7UL;
}

static void put_text(struct perf_writer *writer, const char *text)
{
    put_bytes(writer, text, strlen(text));
    put_zeros(writer, padded_size(text) - strlen(text));
}

static void put_counted_text(struct perf_writer *writer, const char *text)
{
    put(writer, 4, padded_size(text));
    put_text(writer, text);
}

static void flush(struct perf_writer *writer)
{
    fwrite(writer->bytes->data, 1, writer->bytes->len, writer->stream);
    writer->size += writer->bytes->len;
    writer->bytes->len = 0;
}

uint64_t perf_writer_size(const struct perf_writer *writer)
{
    return writer->size;
}

static void put_ids(struct perf_writer *writer, const struct event *event)
{
    put(writer, 4, event->pid);
    put(writer, 4, event->tid);
}

static void begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc)
{
    put(writer, 4, type);
    put(writer, 2, misc);
    put(writer, 2, 0);
}

static void end_record(struct perf_writer *writer)
{
    set(writer, offsetof(struct perf_event_header, size), 2, writer->bytes->len);
    flush(writer);
}

static void end_round(struct perf_writer *writer)
{
    begin_record(writer, RECORD_FINISHED_ROUND, 0);
    end_record(writer);
}

/* Every record but a sample ends with the ids and the time. */
static void end_side_record(struct perf_writer *writer, const struct event *event)
{
    put_ids(writer, event);
    put(writer, 8, event->time);
    end_record(writer);
}

static uint64_t attribute_flags(const struct perf_writer *writer)
{
    static const enum flag flags[] = {
        FLAG_EXCLUDE_USER_CALLCHAIN,
        FLAG_INHERIT,
        FLAG_EXCLUDE_KERNEL,
        FLAG_EXCLUDE_HYPERVISOR,
        FLAG_MMAP,
        FLAG_COMM,
        FLAG_TASK,
        FLAG_PRECISE_LOW,
        FLAG_PRECISE_HIGH,
        FLAG_MMAP_DATA,
        FLAG_SAMPLE_ID_ALL,
        FLAG_MMAP2,
        FLAG_COMM_EXEC,
        FLAG_USE_CLOCK,
    };
    uint64_t bits = 0;

    /* A big-endian compiler lays bit fields out from the top. */
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        bits |= UINT64_C(1) << (writer->description.arch->big_endian ? 63 - flags[i] : flags[i]);
    return bits;
}

static void put_attributes(struct perf_writer *writer)
{
    const struct perf_description *description = &writer->description;
    uint64_t sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
    size_t start = writer->bytes->len;

    if (description->stack_size)
        sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    put_zeros(writer, ATTRIBUTES_SIZE);
#define SET(field, value)                                                                          \
    set(writer, start + offsetof(struct perf_event_attr, field),                                   \
        sizeof(((struct perf_event_attr *)NULL)->field), value)
    SET(type, PERF_TYPE_HARDWARE);
    SET(size, ATTRIBUTES_SIZE);
    SET(config, PERF_COUNT_HW_INSTRUCTIONS);
    SET(sample_period, description->period);
    SET(sample_type, sample_type);
    SET(sample_regs_user, description->stack_size ? writer->register_mask : 0);
    SET(sample_stack_user, description->stack_size);
    SET(clockid, CLOCK_MONOTONIC);
#undef SET
    set(writer, start + offsetof(struct perf_event_attr, read_format) + 8, 8,
        attribute_flags(writer));
}

struct perf_writer *perf_writer_new(FILE *stream, const struct perf_description *description)
{
    struct perf_writer *writer = g_new0(struct perf_writer, 1);
    const struct pl_arch *arch = description->arch;

    writer->stream = stream;
    writer->description = *description;
    writer->bytes = g_byte_array_new();
    writer->build_ids = g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, NULL, g_free,
                                        (GDestroyNotify)g_byte_array_unref);
    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (arch->registers[reg].perf != PL_NO_NUMBER) {
            writer->register_mask |= UINT64_C(1) << arch->registers[reg].perf;
            writer->registers[arch->registers[reg].perf] = reg;
        }

    /* The header, the one event's id, and then its attributes with the place of that id. */
    put_zeros(writer, HEADER_SIZE);
    put(writer, 8, EVENT_ID);
    put_attributes(writer);
    put(writer, 8, HEADER_SIZE);
    put(writer, 8, 8);
    writer->data_offset = writer->bytes->len;
    flush(writer);
    return writer;
}

void perf_writer_free(struct perf_writer *writer)
{
    if (!writer)
        return;
    g_byte_array_unref(writer->bytes);
    g_tree_unref(writer->build_ids);
    g_free(writer);
}

void perf_write_comm(struct perf_writer *writer, const struct event *event, const char *comm,
                     bool exec)
{
    g_autofree char *name = g_strndup(comm, 15);

    begin_record(writer, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    put_ids(writer, event);
    put_text(writer, name);
    end_side_record(writer, event);
}

static void write_task(struct perf_writer *writer, uint32_t type, const struct event *event,
                       const struct fork_event *parent)
{
    begin_record(writer, type, 0);
    put(writer, 4, event->pid);
    put(writer, 4, parent->parent_pid);
    put(writer, 4, event->tid);
    put(writer, 4, parent->parent_tid);
    put(writer, 8, event->time);
    end_side_record(writer, event);
}

void perf_write_fork(struct perf_writer *writer, const struct event *event,
                     const struct fork_event *parent)
{
    write_task(writer, PERF_RECORD_FORK, event, parent);
}

void perf_write_exit(struct perf_writer *writer, const struct event *event)
{
    write_task(writer, PERF_RECORD_EXIT, event, &(struct fork_event){event->pid, event->tid});
}

void perf_write_mmap(struct perf_writer *writer, const struct event *event,
                     const struct map_event *map, const char *path)
{
    begin_record(writer, PERF_RECORD_MMAP2,
                 PERF_RECORD_MISC_USER |
                     (map->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA));
    put_ids(writer, event);
    put(writer, 8, map->start);
    put(writer, 8, map->size);
    put(writer, 8, path[0] ? map->offset : map->start);
    put_zeros(writer, 24); /* device and inode */
    put(writer, 4, map->protection & (PROT_READ | PROT_WRITE | PROT_EXEC));
    put(writer, 4, map->shared ? MAP_SHARED : MAP_PRIVATE);
    put_text(writer, path[0] ? path : "//anon");
    end_side_record(writer, event);
}

static void put_state(struct perf_writer *writer, const struct sample_event *state)
{
    put(writer, 8, state->chain_count);
    for (uint64_t i = 0; i < state->chain_count; i++)
        put(writer, 8, sample_event_chain(state)[i]);
    put(writer, 8,
        writer->description.arch->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64
                                                 : PERF_SAMPLE_REGS_ABI_32);
    for (uint64_t mask = writer->register_mask; mask; mask &= mask - 1)
        put(writer, 8, state->registers[writer->registers[__builtin_ctzll(mask)]]);

    /* As the kernel does, this shortens the copy to what the record's 16-bit size leaves room for.
     */
    size_t spare = BELOW_STACK_SIZE + 8;
    size_t size = MIN(state->stack_size, (UINT16_MAX - writer->bytes->len - 16 - spare) & ~7UL);
    size_t room = (size + 7) & ~7UL;
    put(writer, 8, room ? room + spare : 0);
    if (!room)
        return;
    put_bytes(writer, sample_event_stack(state), size);
    put_zeros(writer, room - size);
    put_bytes(writer, state->below, BELOW_STACK_SIZE);
    put(writer, 8, state->registers[writer->description.arch->status]);
    put(writer, 8, size);
}

void perf_write_sample(struct perf_writer *writer, const struct event *event, uint64_t pc,
                       const struct sample_event *state)
{
    begin_record(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP);
    put(writer, 8, pc);
    put_ids(writer, event);
    put(writer, 8, event->time);
    put(writer, 8, writer->description.period);
    if (writer->description.stack_size)
        put_state(writer, state);
    end_record(writer);
    if (++writer->records % RECORDS_IN_ROUND == 0)
        end_round(writer);
}

void perf_writer_add_build_id(struct perf_writer *writer, const char *path,
                              const GByteArray *build_id)
{
    if (build_id->len)
        g_tree_replace(writer->build_ids, g_strdup(path), g_byte_array_ref((GByteArray *)build_id));
}

static void put_build_ids(struct perf_writer *writer)
{
    for (GTreeNode *node = g_tree_node_first(writer->build_ids); node;
         node = g_tree_node_next(node)) {
        const GByteArray *build_id = g_tree_node_value(node);
        size_t start = writer->bytes->len, size = MIN(build_id->len, BUILD_ID_ROOM);

        begin_record(writer, 0, PERF_RECORD_MISC_USER | MISC_HAS_BUILD_ID_SIZE);
        put(writer, 4, UINT32_MAX); /* the pid that stands for the host */
        put_bytes(writer, build_id->data, size);
        put_zeros(writer, BUILD_ID_ROOM - size);
        put(writer, 1, size);
        put_zeros(writer, 3);
        put_text(writer, g_tree_node_key(node));
        set(writer, start + offsetof(struct perf_event_header, size), 2,
            writer->bytes->len - start);
    }
}

/* A perf of the other byte order finds out from this feature's bit how to swap the set of features,
 * and drops all but the build ids if it is missing. */
static void put_host_name(struct perf_writer *writer)
{
    put_counted_text(writer, "plumbline");
}

static void put_machine(struct perf_writer *writer)
{
    put_counted_text(writer, writer->description.arch->machines[0]);
}

static void put_cpu_counts(struct perf_writer *writer)
{
    put(writer, 4, 1);
    put(writer, 4, 1);
}

static void put_event_description(struct perf_writer *writer)
{
    put(writer, 4, 1);
    put(writer, 4, ATTRIBUTES_SIZE);
    put_attributes(writer);
    put(writer, 4, 1);
    put_counted_text(writer, writer->description.event_name);
    put(writer, 8, EVENT_ID);
}

void perf_writer_finish(struct perf_writer *writer)
{
    static const struct {
        unsigned bit;
        void (*put)(struct perf_writer *writer);
    } features[] = {
        {2, put_build_ids},  {3, put_host_name},          {6, put_machine},
        {7, put_cpu_counts}, {12, put_event_description},
    };
    uint64_t feature_bits = 0;

    end_round(writer);
    uint64_t data_end = ftello(writer->stream);
    put_zeros(writer, 16 * G_N_ELEMENTS(features));
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++) {
        size_t start = writer->bytes->len;
        features[i].put(writer);
        set(writer, 16 * i, 8, data_end + start);
        set(writer, 16 * i + 8, 8, writer->bytes->len - start);
        feature_bits |= UINT64_C(1) << features[i].bit;
    }
    flush(writer);

    /* Clearing the error indicator, as rewind() does, would hide a full disk. */
    fseeko(writer->stream, 0, SEEK_SET);
    const uint64_t header[] = {
        0x32454c4946524550, /* "PERFILE2" to a little-endian reader */
        HEADER_SIZE,
        ATTRIBUTES_SIZE + 16,
        HEADER_SIZE + 8,
        ATTRIBUTES_SIZE + 16,
        writer->data_offset,
        data_end - writer->data_offset,
        0,
        0,
        feature_bits,
        0,
        0,
        0,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(header); i++)
        put(writer, 8, header[i]);
    flush(writer);
}
