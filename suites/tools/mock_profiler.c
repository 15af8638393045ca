/*
 * The profiler `mock`, which only build/plumbline_with_mock has. It gives our engine's answer to
 * any question, after the jq program in MOCK_FILTER has changed it. There, $command is the
 * question's.
 */
#include "harness/profilers/adapter.h"
#include "harness/profilers/normalize.h"

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    const struct adapter *ours = registry_find(REGISTERED(adapter), "plumbline");
    g_autofree char *honest = question_file(question, ".honest");
    g_autofree char *raw = question_file(question, ".raw");
    const char *argv[] = {
        "jq", "-c", "--arg", "command", question->command, g_getenv("MOCK_FILTER"), honest, NULL};
    bool has_stacks = asks_for_stacks(question);
    struct question inner = *question;

    inner.output = honest;
    inner.may_abbreviate = false;
    enum reply reply = ours->ask(profiler, &inner, error);
    if (reply == REPLY_ANSWERED)
        reply = run_profiler(profiler, argv, has_stacks ? raw : question->output, error);
    return reply == REPLY_ANSWERED && has_stacks ? normalize_stacks(question, raw, error) : reply;
}

static const struct adapter mock = {.name = "mock", .ask = ask};
REGISTER(adapter, mock);
