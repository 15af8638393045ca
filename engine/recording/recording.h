/* An open recording: the state of the machine as of its present sample. */
#ifndef PLUMBLINE_ENGINE_RECORDING_H
#define PLUMBLINE_ENGINE_RECORDING_H

#include "engine/jit/jit.h"
#include "engine/perfdata/order.h"
#include "engine/perfdata/sample.h"
#include "engine/recording/tasks.h"
#include "engine/unwind/unwinder.h"

struct pl_recording {
    struct perf_file *file;
    struct record_order *order;
    struct dso_set *dsos;
    struct tasks *tasks;
    struct jit *jit;
    struct unwinder *unwinder;

    struct perf_sample sample;
    struct space *space; /* the sample's */
    GArray *frames;
    struct pl_backtrace backtrace;
};

#endif
