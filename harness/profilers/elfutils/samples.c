#include "harness/profilers/elfutils/samples.h"

#include <glib.h>
#include <linux/perf_event.h>

#define MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define SAMPLE_TYPE                                                                                \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |                    \
     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Offsets in the file's header, and in records. */
enum {
    HEADER_ATTRIBUTES = 24,
    HEADER_DATA = 40,
    RECORD_PID = 8,
    MAP_START = 16,
    MAP_PATH = 72,
    SAMPLE_PID = 16,
    SAMPLE_TIME = 24,
    SAMPLE_REGISTERS = 56,
};

struct span {
    const struct pl_arch *arch;
    const uint8_t *bytes;
    uint64_t size;
};

uint64_t read_number(const struct pl_arch *arch, const uint8_t *bytes, unsigned size)
{
    uint64_t value = 0;

    for (unsigned i = 0; i < size; i++)
        value = value << 8 | bytes[arch->big_endian ? i : size - 1 - i];
    return value;
}

/* Cut to what there is. */
static struct span part(struct span span, uint64_t offset, uint64_t size)
{
    offset = MIN(offset, span.size);
    return (struct span){span.arch, span.bytes + offset, MIN(size, span.size - offset)};
}

/* 0 if it is not there. */
static uint64_t field(struct span span, uint64_t offset, unsigned size)
{
    span = part(span, offset, size);
    return span.size == size ? read_number(span.arch, span.bytes, size) : 0;
}

static struct raw_sample read_sample(struct span record, uint64_t mask)
{
    struct raw_sample sample = {.pid = (int32_t)field(record, SAMPLE_PID, 4),
                                .tid = (int32_t)field(record, SAMPLE_PID + 4, 4),
                                .time = field(record, SAMPLE_TIME, 8)};
    uint64_t offset = SAMPLE_REGISTERS;

    for (; mask; mask &= mask - 1, offset += 8)
        sample.registers[pl_reg_by_perf(record.arch, __builtin_ctzll(mask))] =
            field(record, offset, 8);
    struct span stack = part(record, offset + 8, field(record, offset, 8));
    sample.stack = stack.bytes;
    sample.stack_size = MIN(stack.size, field(record, offset + 8 + stack.size, 8));
    return sample;
}

static void pass_on(struct span record, uint64_t mask, const struct sample_listener *listener,
                    void *data)
{
    uint64_t type = field(record, 0, 4);
    int32_t pid = (int32_t)field(record, RECORD_PID, 4);
    struct span path = part(record, MAP_PATH, UINT64_MAX);

    if (type == PERF_RECORD_SAMPLE) {
        struct raw_sample sample = read_sample(record, mask);
        listener->sample(data, &sample);
    } else if (type == PERF_RECORD_FORK) {
        listener->fork(data, pid, (int32_t)field(record, RECORD_PID + 4, 4));
    } else if (type == PERF_RECORD_MMAP2 && !(field(record, 4, 2) & PERF_RECORD_MISC_MMAP_DATA) &&
               memchr(path.bytes, 0, path.size)) {
        struct raw_map map = {field(record, MAP_START, 8), field(record, MAP_START + 8, 8),
                              field(record, MAP_START + 16, 8), (const char *)path.bytes};
        listener->map(data, pid, &map);
    }
}

bool read_samples(const char *path, const struct pl_arch *arch,
                  const struct sample_listener *listener, void *data, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, &problem);

    if (!mapped)
        return pl_fail(error, "%s: %s", path, problem->message);
    struct span file = {arch, (const uint8_t *)g_mapped_file_get_contents(mapped),
                        g_mapped_file_get_length(mapped)};
    struct span attributes = part(file, field(file, HEADER_ATTRIBUTES, 8), PERF_ATTR_SIZE_VER3);
    if (field(file, 0, 8) != MAGIC ||
        field(attributes, offsetof(struct perf_event_attr, sample_type), 8) != SAMPLE_TYPE)
        return pl_fail(error, "%s: not a recording with stacks from `plumbline record`", path);

    uint64_t mask = field(attributes, offsetof(struct perf_event_attr, sample_regs_user), 8);
    struct span rest = part(file, field(file, HEADER_DATA, 8), field(file, HEADER_DATA + 8, 8));
    for (uint64_t size; rest.size; rest = part(rest, size, UINT64_MAX)) {
        size = field(rest, offsetof(struct perf_event_header, size), 2);
        if (size < sizeof(struct perf_event_header) || size > rest.size)
            return pl_fail(error, "%s: a record has an impossible size", path);
        pass_on(part(rest, 0, size), mask, listener, data);
    }
    return true;
}
