#include "harness/profiler/adapter.h"

#include "harness/base/process.h"

enum reply run_profiler(const struct profiler *profiler, const char *const *argv,
                        const char *output, struct pl_error *error)
{
    g_autofree char *log = g_strconcat(output, ".log", NULL);
    struct process process = {
        .argv = argv, .output = output, .log = log, .timeout = profiler->timeout};

    return run_process(&process, error) ? REPLY_ANSWERED : REPLY_FAILED;
}
