#include "engine/perfdata/data_source.h"

#include <glib.h>
#include <linux/perf_event.h>

/* By PERF_MEM_LVLNUM_*, several of which are newer than the system's header. */
static const enum pl_memory_level numbered_levels[16] = {
    [1] = PL_LEVEL_L1,   [2] = PL_LEVEL_L2,          [3] = PL_LEVEL_L3,
    [4] = PL_LEVEL_L4,   [5] = PL_LEVEL_L2_BUFFER,   [6] = PL_LEVEL_CACHE,
    [7] = PL_LEVEL_L0,   [8] = PL_LEVEL_UNCACHED,    [9] = PL_LEVEL_CXL,
    [10] = PL_LEVEL_IO,  [11] = PL_LEVEL_CACHE,      [12] = PL_LEVEL_FILL_BUFFER,
    [13] = PL_LEVEL_RAM, [14] = PL_LEVEL_PERSISTENT,
};

/* The older form has a bit for each level. If several are set, the farthest served the access. */
static enum pl_memory_level flagged_level(unsigned flags)
{
    static const struct {
        unsigned flags;
        enum pl_memory_level level;
    } levels[] = {
        {PERF_MEM_LVL_UNC, PL_LEVEL_UNCACHED},
        {PERF_MEM_LVL_IO, PL_LEVEL_IO},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, PL_LEVEL_REMOTE_RAM},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, PL_LEVEL_REMOTE_CACHE},
        {PERF_MEM_LVL_LOC_RAM, PL_LEVEL_RAM},
        {PERF_MEM_LVL_L3, PL_LEVEL_L3},
        {PERF_MEM_LVL_L2, PL_LEVEL_L2},
        {PERF_MEM_LVL_LFB, PL_LEVEL_FILL_BUFFER},
        {PERF_MEM_LVL_L1, PL_LEVEL_L1},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        if (flags & levels[i].flags)
            return levels[i].level;
    return PL_LEVEL_UNKNOWN;
}

static enum pl_memory_level missed(enum pl_memory_level level)
{
    return level == PL_LEVEL_L1   ? PL_LEVEL_L1_MISS
           : level == PL_LEVEL_L2 ? PL_LEVEL_L2_MISS
           : level == PL_LEVEL_L3 ? PL_LEVEL_L3_MISS
                                  : PL_LEVEL_UNKNOWN;
}

/* A hop of 0 leads to another core of the same node. */
static bool is_remote(uint64_t source)
{
    return source >> PERF_MEM_REMOTE_SHIFT & 1 &&
           (source >> PERF_MEM_HOPS_SHIFT & 7) != PERF_MEM_HOPS_0;
}

enum pl_memory_level pl_level_of_data_source(uint64_t source)
{
    unsigned flags = source >> PERF_MEM_LVL_SHIFT & 0x3fff;
    enum pl_memory_level level =
        numbered_levels[source >> PERF_MEM_LVLNUM_SHIFT & 15] ?: flagged_level(flags);

    if (flags & PERF_MEM_LVL_MISS && !(flags & PERF_MEM_LVL_HIT))
        return missed(level);
    if (level == PL_LEVEL_RAM && is_remote(source))
        return PL_LEVEL_REMOTE_RAM;
    return level && level <= PL_LEVEL_CACHE && is_remote(source) ? PL_LEVEL_REMOTE_CACHE : level;
}

const char *pl_memory_level_name(enum pl_memory_level level)
{
    static const char *const names[PL_LEVEL_COUNT] = {
        [PL_LEVEL_UNKNOWN] = "unknown",
        [PL_LEVEL_L0] = "L0",
        [PL_LEVEL_L1] = "L1",
        [PL_LEVEL_FILL_BUFFER] = "LFB",
        [PL_LEVEL_L2] = "L2",
        [PL_LEVEL_L2_BUFFER] = "L2 MHB",
        [PL_LEVEL_L3] = "L3",
        [PL_LEVEL_L4] = "L4",
        [PL_LEVEL_CACHE] = "cache",
        [PL_LEVEL_RAM] = "RAM",
        [PL_LEVEL_REMOTE_CACHE] = "remote cache",
        [PL_LEVEL_REMOTE_RAM] = "remote RAM",
        [PL_LEVEL_PERSISTENT] = "PMEM",
        [PL_LEVEL_CXL] = "CXL",
        [PL_LEVEL_IO] = "I/O",
        [PL_LEVEL_UNCACHED] = "uncached",
        [PL_LEVEL_L1_MISS] = "L1 miss",
        [PL_LEVEL_L2_MISS] = "L2 miss",
        [PL_LEVEL_L3_MISS] = "L3 miss",
    };
    return names[level];
}
