/* plumbline script: each sample with its backtrace. */
#include "harness/commands/command.h"
#include "harness/views/report/filter.h"
#include "harness/views/script/fields.h"
#include "harness/views/script/printer.h"

#include <unistd.h>

static enum exit_status print_samples(const Input *input, const Filter *filter,
                                      const struct script_format *format,
                                      const struct script_options *options)
{
    struct pl_error error;
    struct stream *stream = stream_open(input, &error);
    const struct stream_options wanted = {
        .frames_with_graph = format->shows_frames(options, true) ? options->max_stack : 1,
        .frames_without = format->shows_frames(options, false) ? options->max_stack : 1,
        .promptly = options->promptly,
        /* A pager on the other end of a pipe has the terminal. */
        .show_progress = lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0 && !options->promptly,
    };

    if (!stream)
        return fail_with(&error);
    struct printer *printer = printer_new(format, options);
    bool printed = stream_visit(stream, filter, &wanted, printer_print, printer, &error);
    printer_free(printer);
    stream_close(stream);
    return printed ? EXIT_FINE : fail_with(&error);
}

static enum exit_status run(const struct command *command, char **arguments)
{
    struct script_options options = {
        .max_stack = INT_MAX, .promptly = isatty(STDOUT_FILENO), .fields = DEFAULT_FIELDS};
    g_auto(Input) input = {0};
    g_auto(Filter) filter = {0};
    g_auto(GStrv) fields = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        INPUT_OPTIONS(input),
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "One JSON object for each sample", NULL},
        {"abbreviate", 0, 0, G_OPTION_ARG_NONE, &options.abbreviate,
         "With --json, give only a count of the outer frames that the line before has too", NULL},
        {"fields", 'F', 0, G_OPTION_ARG_FILENAME_ARRAY, &fields,
         "Show these, or with +NAME and -NAME change the usual ones: comm, pid, tid, cpu, time, "
         "period, event, addr, ip, sym, symoff, dso, dsoff, srcline",
         "LIST"},
        {"no-inline", 0, 0, G_OPTION_ARG_NONE, &options.no_inline, "Leave out inlined frames",
         NULL},
        {"inline", 0, G_OPTION_FLAG_HIDDEN | G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE,
         &options.no_inline, "", NULL},
        {"max-stack", 0, 0, G_OPTION_ARG_INT, &options.max_stack,
         "Show at most N frames, inlined ones included", "N"},
        {"hide-call-graph", 'G', 0, G_OPTION_ARG_NONE, &options.hide_call_graph,
         "One line for each sample", NULL},
        {"ns", 0, 0, G_OPTION_ARG_NONE, &options.nanoseconds, "Times to the nanosecond", NULL},
        {"full-source-path", 0, 0, G_OPTION_ARG_NONE, &options.full_paths,
         "Keep the folders in srcline", NULL},
        {"types", 0, 0, G_OPTION_ARG_NONE, &options.types,
         "Add the type and member that the sampled instruction touches", NULL},
        {"skid", 0, 0, G_OPTION_ARG_NONE, &options.skid,
         "With --types, go by the instruction before, where that is certain", NULL},
        FILTER_OPTIONS(filter),
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!operands || !option_within("--max-stack", options.max_stack, 1, INT_MAX))
        return EXIT_TROUBLE;
    if (json && (fields || options.hide_call_graph))
        return fail_usage(command, "--fields and --hide-call-graph shape the text, not --json");
    if (options.abbreviate && (!json || options.max_stack != INT_MAX))
        return fail_usage(command, "--abbreviate needs --json, and whole stacks");
    if (options.skid && !options.types)
        return fail_usage(command, "--skid needs --types");
    for (GStrv list = fields; list && *list; list++)
        if (!parse_fields(*list, &options.fields, &error))
            return fail_with(&error);
    return print_samples(&input, &filter, json ? &script_json : &script_text, &options);
}

static const struct command script_command = {
    .name = "script",
    .summary = "Print each sample with its backtrace",
    .examples = "  plumbline script -i perf.data | stackcollapse-perf.pl\n"
                "  plumbline script -F +pid > profile.txt\n"
                "  plumbline script -F comm,ip,sym,srcline --comm app --time +1,+2\n"
                "  plumbline script --json --max-stack 4 | jq .frames\n",
    .run = run,
};
REGISTER(command, script_command);
