#ifndef PLUMBLINE_ENGINE_PERFDATA_HEADER_H
#define PLUMBLINE_ENGINE_PERFDATA_HEADER_H

#include "engine/perfdata/perf_file.h"

struct perf_layout {
    enum stream_end end;
    bool has_more_parts; /* it is the file "data" of a folder */
};

/* Reads a header of either mode and byte order, and leaves only the records unread. */
bool pl_perf_header_read(struct perf_file *file, struct source *source, struct perf_layout *layout,
                         struct pl_error *error);

#endif
