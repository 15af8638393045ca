/* The order of the fields is that of PERF_RECORD_SAMPLE in <linux/perf_event.h>. */
#include "engine/perfdata/sample.h"

#include "engine/perfdata/data_source.h"

/* The word before a set of registers is a set of flags. */
enum {
    REGISTERS_SIMD = 4,
    KNOWN_REGISTER_FLAGS = PERF_SAMPLE_REGS_ABI_32 | PERF_SAMPLE_REGS_ABI_64 | REGISTERS_SIMD,
};

static unsigned size_of_fields(uint64_t sample_type, uint64_t fields)
{
    unsigned size = 0;

    /* Few are set, and without an instruction for it a population count is a call. */
    for (uint64_t set = sample_type & fields; set; set &= set - 1)
        size += sizeof(uint64_t);
    return size;
}

static uint64_t word_at(struct cursor body, size_t offset)
{
    cursor_take(&body, offset);
    return cursor_u64(&body);
}

/* All the events of a file keep their id in the same place. */
const struct perf_attributes *pl_perf_record_event(const struct perf_file *file,
                                                   const struct perf_record *record)
{
    const struct perf_attributes *first = file->events->len ? file->events->pdata[0] : NULL;
    size_t offset;

    if (file->events->len <= 1 || !(first->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
        return first;

    uint64_t type = first->sample_type;
    if (record->type == PERF_RECORD_SAMPLE)
        offset = type & PERF_SAMPLE_IDENTIFIER
                     ? 0
                     : size_of_fields(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                PERF_SAMPLE_ADDR);
    else
        offset =
            cursor_left(&record->body) -
            (type & PERF_SAMPLE_IDENTIFIER
                 ? sizeof(uint64_t)
                 : size_of_fields(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));

    uint64_t id = word_at(record->body, offset);
    return id ? pl_perf_event_by_id(file, id) : first;
}

/* The fields of the record's event, if it carries a time; else 0. */
static uint64_t timed_fields(const struct perf_file *file, const struct perf_record *record)
{
    const struct perf_attributes *attributes =
        record->type < PERF_RECORD_FIRST_OF_TOOL ? pl_perf_record_event(file, record) : NULL;

    if (!attributes || !(attributes->sample_type & PERF_SAMPLE_TIME))
        return 0;
    return record->type == PERF_RECORD_SAMPLE || attributes->sample_id_all ? attributes->sample_type
                                                                           : 0;
}

bool pl_perf_record_has_time(const struct perf_file *file, const struct perf_record *record)
{
    return timed_fields(file, record) != 0;
}

uint64_t pl_perf_record_time(const struct perf_file *file, const struct perf_record *record)
{
    uint64_t type = timed_fields(file, record);

    if (!type)
        return 0;
    if (record->type == PERF_RECORD_SAMPLE)
        return word_at(record->body, size_of_fields(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                              PERF_SAMPLE_TID));
    return word_at(record->body,
                   cursor_left(&record->body) -
                       size_of_fields(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                                PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                                PERF_SAMPLE_IDENTIFIER));
}

static struct cursor split_items(struct cursor *body, uint64_t count, size_t size)
{
    return cursor_split(body, count > UINT16_MAX ? UINT64_MAX : count * size);
}

static struct cursor split_counters(struct cursor *body, uint64_t format)
{
    unsigned times =
        size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    unsigned each = sizeof(uint64_t) + size_of_fields(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);

    if (!(format & PERF_FORMAT_GROUP))
        return cursor_split(body, each + times);
    uint64_t count = cursor_u64(body);
    cursor_take(body, times);
    return split_items(body, count, each);
}

bool pl_perf_sample_next_counter(struct perf_sample *sample, uint64_t *id, uint64_t *value)
{
    uint64_t format = sample->attributes->read_format;
    struct cursor *counters = &sample->counters;

    if (!cursor_left(counters))
        return false;
    *value = cursor_u64(counters);
    if (!(format & PERF_FORMAT_GROUP))
        cursor_take(counters, size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                         PERF_FORMAT_TOTAL_TIME_RUNNING));
    *id = format & PERF_FORMAT_ID ? cursor_u64(counters) : 0;
    cursor_take(counters, size_of_fields(format, PERF_FORMAT_LOST));
    return true;
}

static struct cursor split_branches(struct cursor *body, const struct perf_attributes *attributes)
{
    uint64_t count = cursor_u64(body);

    cursor_take(body, size_of_fields(attributes->branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX));
    struct cursor branches = split_items(body, count, PERF_BRANCH_SIZE);
    if (attributes->has_branch_counters)
        cursor_take_array(body, count, sizeof(uint64_t));
    return branches;
}

/* Vector registers and then predicates: a count and a width for each, and then their words. */
static void skip_simd_registers(struct cursor *body)
{
    struct cursor sizes = cursor_split(body, 4 * sizeof(uint64_t));

    for (unsigned kind = 0; kind < 2; kind++) {
        uint64_t count = cursor_u64(&sizes), words = cursor_u64(&sizes);
        cursor_take_array(body, count, MIN(words, UINT16_MAX) * sizeof(uint64_t));
    }
}

/* An unknown flag may add anything to the registers, so nothing after them can be found. */
static struct cursor split_registers(struct cursor *body, uint64_t mask, struct perf_sample *sample)
{
    uint64_t flags = cursor_u64(body);
    struct cursor registers =
        split_items(body, flags ? __builtin_popcountll(mask) : 0, sizeof(uint64_t));

    sample->unknown_register_flags = flags & ~(uint64_t)KNOWN_REGISTER_FLAGS;
    if (flags & REGISTERS_SIMD && !sample->unknown_register_flags)
        skip_simd_registers(body);
    return registers;
}

/* Nothing is made of these, but a record that lacks room for them is not what it claims to be. */
static void skip_last_fields(struct cursor *body, uint64_t type)
{
    cursor_take(body,
                size_of_fields(type, PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
                                         PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE));
    if (type & PERF_SAMPLE_AUX)
        cursor_take(body, cursor_u64(body));
}

static void parse_fields_after_registers(struct cursor *body, struct perf_sample *sample)
{
    uint64_t type = sample->attributes->sample_type;

    if (type & PERF_SAMPLE_STACK_USER) {
        struct cursor room = cursor_split(body, cursor_u64(body));
        uint64_t filled = cursor_left(&room) ? cursor_u64(body) : 0;
        sample->stack = cursor_split(&room, MIN(filled, cursor_left(&room)));
    }
    /* The struct has the access's latency in its low half, and the instruction's above that. */
    if (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
        sample->public.latency =
            cursor_u64(body) & (type & PERF_SAMPLE_WEIGHT ? UINT64_MAX : UINT32_MAX);
    if (type & PERF_SAMPLE_DATA_SRC)
        sample->public.level = pl_level_of_data_source(cursor_u64(body));
    cursor_take(body, size_of_fields(type, PERF_SAMPLE_TRANSACTION));
    if (type & PERF_SAMPLE_REGS_INTR)
        split_registers(body, sample->attributes->interrupt_registers, sample);
    if (!sample->unknown_register_flags)
        skip_last_fields(body, type);
}

/* `perf record --off-cpu` writes a sample when a thread is switched back in, perhaps from another
 * thread. The raw data holds the sleeper's ids, how long it slept, and its call chain. */
static bool parse_off_cpu(struct cursor raw, struct perf_sample *sample)
{
    sample->public.pid = (int32_t)cursor_u32(&raw);
    sample->public.tid = (int32_t)cursor_u32(&raw);
    sample->public.period = cursor_u64(&raw);
    sample->callchain = split_items(&raw, cursor_u64(&raw), sizeof(uint64_t));
    sample->public.address = word_at(sample->callchain, sizeof(uint64_t)); /* after the marker */
    sample->misc = PERF_RECORD_MISC_USER;
    sample->registers = sample->stack = (struct cursor){0};
    return !raw.failed;
}

static void parse_fixed_fields(struct cursor *body, uint64_t type, struct pl_sample *sample)
{
    cursor_take(body, size_of_fields(type, PERF_SAMPLE_IDENTIFIER));
    if (type & PERF_SAMPLE_IP)
        sample->address = cursor_u64(body);
    if (type & PERF_SAMPLE_TID) {
        sample->pid = (int32_t)cursor_u32(body);
        sample->tid = (int32_t)cursor_u32(body);
    }
    if (type & PERF_SAMPLE_TIME)
        sample->time = cursor_u64(body);
    if (type & PERF_SAMPLE_ADDR)
        sample->data_address = cursor_u64(body);
    cursor_take(body, size_of_fields(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    if (type & PERF_SAMPLE_CPU) {
        sample->cpu = (int32_t)cursor_u32(body);
        cursor_u32(body);
    }
    if (type & PERF_SAMPLE_PERIOD)
        sample->period = cursor_u64(body);
}

bool pl_perf_sample_parse(const struct perf_file *file, const struct perf_record *record,
                          struct perf_sample *sample)
{
    const struct perf_attributes *attributes = pl_perf_record_event(file, record);
    struct cursor body = record->body;

    if (!attributes)
        return false;
    *sample = (struct perf_sample){
        .public = {.event = &attributes->event,
                   .pid = -1,
                   .tid = -1,
                   .cpu = -1,
                   .period = attributes->period},
        .attributes = attributes,
        .misc = record->misc,
    };

    uint64_t type = attributes->sample_type;
    parse_fixed_fields(&body, type, &sample->public);
    if (type & PERF_SAMPLE_READ)
        sample->counters = split_counters(&body, attributes->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = split_items(&body, cursor_u64(&body), sizeof(uint64_t));
    struct cursor raw = cursor_split(&body, type & PERF_SAMPLE_RAW ? cursor_u32(&body) : 0);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        sample->branches = split_branches(&body, attributes);
    if (type & PERF_SAMPLE_REGS_USER)
        sample->registers = split_registers(&body, attributes->user_registers, sample);
    if (!sample->unknown_register_flags)
        parse_fields_after_registers(&body, sample);
    return !body.failed && (!attributes->is_off_cpu || parse_off_cpu(raw, sample));
}
