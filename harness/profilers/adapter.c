#include "harness/profilers/adapter.h"

#include "harness/profilers/memcheck.h"
#include "harness/support/installation.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"

/* A frame that takes 16 bytes of a recording may take 500 of an answer, and a sample may hold 4,096
 * of them. A whole profile in one line is smaller than its recording. */
enum {
    OUTPUT_ALLOWANCE = 32 << 20,
    OUTPUT_PER_INPUT = 64,
    LINE_ALLOWANCE = 16 << 20,
};

/* So that no reader of the file need bound its lines. */
static bool has_short_lines(const char *path, uint64_t limit, struct pl_error *error)
{
    FILE *stream = path ? fopen(path, "re") : NULL;
    uint64_t length = 0;
    char block[1 << 16];

    if (!stream)
        return true;
    for (size_t size; length <= limit && (size = fread(block, 1, sizeof(block), stream));) {
        const char *last = memrchr(block, '\n', size);
        length = last ? (uint64_t)(block + size - last) : length + size;
    }
    fclose(stream);
    return length <= limit || pl_fail(error, "it wrote a line of more than its limit of %u MiB",
                                      (unsigned)(limit >> 20));
}

uint64_t output_limit(const struct profiler *profiler)
{
    return OUTPUT_ALLOWANCE + OUTPUT_PER_INPUT * profiler->input_size;
}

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
    process.limit = output_limit(profiler);

    uint64_t line_limit = LINE_ALLOWANCE + profiler->input_size;
    bool answered = (profiler->valgrind ? run_under_memcheck : run_process)(&process, error) &&
                    has_short_lines(process.output, line_limit, error) &&
                    has_short_lines(process.result, line_limit, error);
    return answered ? REPLY_ANSWERED : REPLY_FAILED;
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
