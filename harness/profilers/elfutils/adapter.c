/* elfutils' unwinder, which `plumbline libdwfl` drives in a process of its own. */
#include "harness/profilers/adapter.h"
#include "harness/profilers/normalize.h"
#include "harness/support/installation.h"

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_autofree char *self = find_self();
    g_autofree char *raw = question_file(question, ".raw");
    const char *argv[] = {self, "libdwfl", "-i", question->recording, NULL};

    if (!asks_for_stacks(question) || question->max_stack || question->has_jit_code)
        return unable(error, "elfutils' unwinder gives only whole backtraces through ELF files");
    enum reply reply = run_profiler(profiler, argv, raw, error);
    return reply == REPLY_ANSWERED ? normalize_stacks(question, raw, error) : reply;
}

static const struct adapter elfutils = {.name = "elfutils", .ask = ask};
REGISTER(adapter, elfutils);
