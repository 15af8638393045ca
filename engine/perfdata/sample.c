/* The order of the fields is that of PERF_RECORD_SAMPLE in <linux/perf_event.h>. */
#include "engine/perfdata/sample.h"

enum {
    BRANCH_ENTRY_SIZE = 24,
    SAMPLE_BRANCH_COUNTERS = 1 << 19
};

static unsigned size_of_fields(uint64_t sample_type, uint64_t fields)
{
    return sizeof(uint64_t) * __builtin_popcountll(sample_type & fields);
}

static uint64_t word_at(struct cursor body, size_t offset)
{
    cursor_take(&body, offset);
    return cursor_u64(&body);
}

/* All the events of a file keep their id in the same place. */
static const struct perf_attributes *event_of(const struct perf_file *file,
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
    return id ? g_hash_table_lookup(file->events_by_id, GSIZE_TO_POINTER(id)) : first;
}

uint64_t pl_perf_record_time(const struct perf_file *file, const struct perf_record *record)
{
    const struct perf_attributes *attributes =
        record->type < PERF_RECORD_FIRST_OF_TOOL ? event_of(file, record) : NULL;
    uint64_t type = attributes ? attributes->sample_type : 0;

    if (!(type & PERF_SAMPLE_TIME))
        return 0;
    if (record->type == PERF_RECORD_SAMPLE)
        return word_at(record->body, size_of_fields(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                              PERF_SAMPLE_TID));
    if (!attributes->sample_id_all)
        return 0;
    return word_at(record->body,
                   cursor_left(&record->body) -
                       size_of_fields(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                                PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                                PERF_SAMPLE_IDENTIFIER));
}

static struct cursor split_words(struct cursor *body, uint64_t count)
{
    return cursor_split(body, count > UINT16_MAX ? UINT64_MAX : count * sizeof(uint64_t));
}

static void skip_counter_values(struct cursor *body, uint64_t format)
{
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;

    cursor_take(body, size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                 PERF_FORMAT_TOTAL_TIME_RUNNING));
    cursor_take_array(body, count,
                      sizeof(uint64_t) + size_of_fields(format, PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static void skip_branches(struct cursor *body, uint64_t branch_type)
{
    uint64_t count = cursor_u64(body);

    cursor_take(body, size_of_fields(branch_type, PERF_SAMPLE_BRANCH_HW_INDEX));
    cursor_take_array(body, count,
                      BRANCH_ENTRY_SIZE + size_of_fields(branch_type, SAMPLE_BRANCH_COUNTERS));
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
    cursor_take(body,
                size_of_fields(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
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
    const struct perf_attributes *attributes = event_of(file, record);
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
        skip_counter_values(&body, attributes->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = split_words(&body, cursor_u64(&body));
    if (type & PERF_SAMPLE_RAW)
        cursor_take(&body, cursor_u32(&body));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&body, attributes->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER)
        sample->register_abi = cursor_u64(&body);
    if (sample->register_abi)
        sample->registers = split_words(&body, __builtin_popcountll(attributes->user_registers));
    if (type & PERF_SAMPLE_STACK_USER) {
        struct cursor room = cursor_split(&body, cursor_u64(&body));
        uint64_t filled = cursor_left(&room) ? cursor_u64(&body) : 0;
        sample->stack = cursor_split(&room, MIN(filled, cursor_left(&room)));
    }
    return !body.failed;
}
