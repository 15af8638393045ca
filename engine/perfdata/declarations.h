/*
 * What a recording declares: its events, and the features that describe its machine. A file has
 * them in its header, and a pipe among its records. Each call fails if its bytes are damaged.
 */
#ifndef PLUMBLINE_ENGINE_PERFDATA_DECLARATIONS_H
#define PLUMBLINE_ENGINE_PERFDATA_DECLARATIONS_H

#include "engine/perfdata/perf_file.h"

enum {
    MAX_DECLARED_SIZE = 256 << 20
};

enum perf_feature {
    PERF_FEATURE_BUILD_ID = 2,
    PERF_FEATURE_HOSTNAME = 3,
    PERF_FEATURE_OS_RELEASE = 4,
    PERF_FEATURE_ARCH = 6,
    PERF_FEATURE_EVENT_DESC = 12,
    PERF_FEATURE_GROUP_DESC = 17,
    PERF_FEATURE_DIR_FORMAT = 24,
    PERF_FEATURE_CLOCK_DATA = 29,
};

bool pl_perf_declare_event(struct perf_file *file, struct cursor attributes, struct cursor ids);
bool pl_perf_declare_feature(struct perf_file *file, uint64_t feature, struct cursor section);

static inline bool is_declaration(uint32_t type)
{
    return type == PERF_RECORD_HEADER_ATTR || type == PERF_RECORD_HEADER_FEATURE ||
           type == PERF_RECORD_HEADER_BUILD_ID || type == PERF_RECORD_EVENT_UPDATE;
}

bool pl_perf_declare(struct perf_file *file, const struct perf_record *record);

#endif
