#include "harness/profiler/adapter.h"

#include "harness/base/process.h"
#include "harness/base/text.h"
#include "harness/profiler/memcheck.h"

/* The verdict must not depend on the user's configuration, or on what a server has. */
static GStrv plain_environment(void)
{
    GStrv environment = g_environ_unsetenv(g_get_environ(), "DEBUGINFOD_URLS");
    return g_environ_setenv(environment, "PERF_CONFIG", "/dev/null", FALSE);
}

enum reply run_profiler_on(const struct profiler *profiler, const char *const *argv,
                           const char *input, const char *output, struct pl_error *error)
{
    g_autofree char *log = g_strconcat(output, ".log", NULL);
    g_auto(GStrv) environment = plain_environment();
    struct process process = {
        .argv = argv,
        .environment = (const char *const *)environment,
        .input = input,
        .output = output,
        .log = log,
        .timeout = profiler->timeout,
    };

    return (profiler->valgrind ? run_under_memcheck : run_process)(&process, error) ? REPLY_ANSWERED
                                                                                    : REPLY_FAILED;
}

enum reply run_profiler(const struct profiler *profiler, const char *const *argv,
                        const char *output, struct pl_error *error)
{
    return run_profiler_on(profiler, argv, NULL, output, error);
}

enum reply unable(struct pl_error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    return REPLY_UNABLE;
}

bool question_has(const struct question *question, const char *argument)
{
    return question->arguments && g_strv_contains(question->arguments, argument);
}

bool asks_for_stacks(const struct question *question)
{
    for (const char *const *argument = question->arguments; argument && *argument; argument++)
        if (strcmp(*argument, "--no-inline") != 0)
            return false;
    return strcmp(question->command, "script") == 0;
}

char *question_truth(const struct question *question)
{
    return question->truth ? g_strdup(question->truth)
                           : g_strconcat(question->recording, ".truth", NULL);
}

char *question_file(const struct question *question, const char *suffix)
{
    return g_strconcat(question->output, suffix, NULL);
}

void write_json_line(FILE *stream, json_t *value)
{
    g_autoptr(GString) line = g_string_new(NULL);

    append_json(line, value);
    fprintf(stream, "%s\n", line->str);
}
