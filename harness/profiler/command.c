/* Any command that prints the JSON lines of `script --json`. */
#include "harness/profiler/adapter.h"

static bool only_asks_for_stacks(const struct question *question)
{
    for (const char *const *argument = question->arguments; argument && *argument; argument++)
        if (strcmp(*argument, "--no-inline") != 0)
            return false;
    return strcmp(question->command, "script") == 0 && !question->max_stack;
}

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_auto(GStrv) argv = NULL;

    if (!only_asks_for_stacks(question)) {
        pl_fail(error, "a profiler command gives only whole backtraces");
        return REPLY_UNABLE;
    }
    g_shell_parse_argv(profiler->command, NULL, &argv, NULL);
    for (GStrv word = argv; *word; word++) {
        GString *text = g_string_new(*word);
        g_string_replace(text, "{}", question->recording, 0);
        g_free(*word);
        *word = g_string_free(text, FALSE);
    }
    return run_profiler(profiler, (const char *const *)argv, question->output, error);
}

static const struct adapter command = {"command", ask};
REGISTER(adapter, command);
