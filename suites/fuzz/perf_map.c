/* A perf-PID.map file. */
#include "engine/jit/perf_map.h"

#include "suites/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) contents = g_bytes_new_static(data, size);

    pl_perf_map_free(pl_perf_map_read("input", contents));
    return 0;
}
