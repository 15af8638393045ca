/* An XRay log. */
#include "engine/xray/log.h"
#include "suites/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) contents = g_bytes_new_static(data, size);
    struct pl_error error;
    struct pl_xray_log *log = pl_xray_log_read("input", contents, &error);

    for (const struct pl_xray_call *call; log && (call = pl_xray_log_next(log));)
        g_assert(call->self_ticks <= call->ticks);
    pl_xray_log_close(log);
    return 0;
}
