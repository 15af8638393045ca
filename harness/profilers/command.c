/* Any command that prints the JSON lines of `script --json`. */
#include "harness/profilers/adapter.h"
#include "harness/profilers/normalize.h"

/* Whether it gives samples, none of which has an `access`. */
static bool lacks_types(const char *path)
{
    struct pl_error ignored;
    g_autoptr(Answer) answer = answer_open(path, &ignored);
    bool has_samples = false;

    for (json_t *line; answer && answer_next(answer, &line, &ignored); has_samples = true) {
        if (!line)
            return has_samples;
        if (json_object_get(line, "access"))
            break;
    }
    return false;
}

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_autofree char *raw = question_file(question, ".raw");
    g_auto(GStrv) argv = NULL;

    bool asks_for_types =
        strcmp(question->command, "script") == 0 && question_has(question, "--types");

    if (!asks_for_types && (!asks_for_stacks(question) || question->max_stack))
        return unable(error, "a profiler command gives only whole backtraces, and types");
    g_shell_parse_argv(profiler->command, NULL, &argv, NULL);
    for (GStrv word = argv; *word; word++) {
        GString *text = g_string_new(*word);
        g_string_replace(text, "{}", question->recording, 0);
        g_free(*word);
        *word = g_string_free(text, FALSE);
    }
    enum reply reply = run_profiler(profiler, (const char *const *)argv, raw, error);
    if (reply == REPLY_ANSWERED && asks_for_types && lacks_types(raw))
        return unable(error, "the profiler gives no types");
    return reply == REPLY_ANSWERED ? normalize_stacks(question, raw, error) : reply;
}

static const struct adapter command = {"command", ask};
REGISTER(adapter, command);
