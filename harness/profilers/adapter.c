#include "harness/profilers/adapter.h"

#include "harness/profilers/memcheck.h"
#include "harness/support/installation.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"

enum reply run_profiler_with(const struct profiler *profiler, struct process process,
                             struct pl_error *error)
{
    g_autofree char *log = g_strconcat(process.output, ".log", NULL);
    /* The verdict must not depend on what some server has. */
    g_auto(GStrv) environment = g_environ_unsetenv(
        process.environment ? g_strdupv((GStrv)process.environment) : g_get_environ(),
        "DEBUGINFOD_URLS");

    process.environment = (const char *const *)environment;
    process.log = log;
    process.timeout = profiler->timeout;
    return (profiler->valgrind ? run_under_memcheck : run_process)(&process, error) ? REPLY_ANSWERED
                                                                                    : REPLY_FAILED;
}

enum reply run_profiler(const struct profiler *profiler, const char *const *argv,
                        const char *output, struct pl_error *error)
{
    return run_profiler_with(profiler, (struct process){.argv = argv, .output = output}, error);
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

bool write_json_lines(const char *path, json_t *array, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file;

    if (!output_file_open(&file, path, error))
        return false;
    for (size_t i = 0; i < json_array_size(array); i++)
        write_json_line(file.stream, json_incref(json_array_get(array, i)));
    return output_file_commit(&file, error);
}

char *find_binutil(const struct pl_arch *arch, const char *name)
{
    g_autofree char *cross = g_strconcat(arch->guest.triplet, "-", name, NULL);
    g_autofree char *program = g_find_program_in_path(cross);

    return g_strdup(program && arch != host_arch() ? cross : name);
}
