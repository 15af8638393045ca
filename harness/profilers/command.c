/* Any command that prints the JSON lines of `script --json`. */
#include "harness/profilers/adapter.h"
#include "harness/profilers/normalize.h"

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_autofree char *raw = question_file(question, ".raw");
    g_auto(GStrv) argv = NULL;

    if (!asks_for_stacks(question) || question->max_stack)
        return unable(error, "a profiler command gives only whole backtraces");
    g_shell_parse_argv(profiler->command, NULL, &argv, NULL);
    for (GStrv word = argv; *word; word++) {
        GString *text = g_string_new(*word);
        g_string_replace(text, "{}", question->recording, 0);
        g_free(*word);
        *word = g_string_free(text, FALSE);
    }
    enum reply reply = run_profiler(profiler, (const char *const *)argv, raw, error);
    return reply == REPLY_ANSWERED ? normalize_stacks(question, raw, error) : reply;
}

static const struct adapter command = {"command", ask};
REGISTER(adapter, command);
