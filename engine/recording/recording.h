/* An open recording: the state of the machine as of its present sample. */
#ifndef PLUMBLINE_ENGINE_RECORDING_RECORDING_H
#define PLUMBLINE_ENGINE_RECORDING_RECORDING_H

#include "engine/jit/jit.h"
#include "engine/kernel/kernel.h"
#include "engine/perfdata/order.h"
#include "engine/perfdata/sample.h"
#include "engine/recording/tasks.h"
#include "engine/unwind/unwinder.h"

enum {
    LOCATED_BITS = 12
};

/* A frame of a call chain, looked up before. */
struct located {
    uint64_t address;
    uint64_t version; /* of its address space; 0 in an empty slot */
    struct pl_frame frame;
};

struct pl_recording {
    struct perf_file *file;
    struct record_order *order;
    struct finder finder;
    struct dso_set *dsos;
    struct tasks *tasks;
    struct kernel *kernel;
    struct jit *jit;
    struct unwinder *unwinder;

    unsigned build_id_count; /* how many of the file's the dsos have been told */
    GHashTable *counters;    /* the last value of each that samples have read */
    uint64_t lost_records, lost_samples, stray_samples;
    uint64_t unknown_register_flags;
    bool ended;

    struct perf_sample sample;
    struct recorded_process *process; /* the sample's */
    struct space *space;
    GArray *frames;
    struct pl_backtrace backtrace;
    struct located located[1 << LOCATED_BITS];
};

/* Takes in a record that is no sample. Fails if it is damaged. */
bool pl_recording_follow(struct pl_recording *recording, struct perf_record *record);

static inline unsigned cpu_mode_of(uint16_t misc)
{
    return misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

#endif
