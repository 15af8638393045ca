/* The data source of a sample: union perf_mem_data_src in <linux/perf_event.h>. */
#ifndef PLUMBLINE_ENGINE_PERFDATA_DATA_SOURCE_H
#define PLUMBLINE_ENGINE_PERFDATA_DATA_SOURCE_H

#include "engine/plumbline.h"

enum pl_memory_level pl_level_of_data_source(uint64_t source);

#endif
