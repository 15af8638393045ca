#include "harness/commands/command.h"

#include "harness/commands/options.h"
#include "harness/support/inputs.h"

#include <inttypes.h>
#include <locale.h>

static const char *file_of(const GOptionEntry *entry)
{
    return entry->arg == G_OPTION_ARG_FILENAME ? *(char **)entry->arg_data : NULL;
}

/* Every operand and option that names a file is an input, but for these. */
static bool spares_inputs(const GOptionEntry *entries, GStrv operands)
{
    static const char *const outputs[] = {"output", "html", "flamegraph", "trace", NULL};
    struct pl_error error;

    for (; *operands; operands++)
        protect_input(*operands);
    for (const GOptionEntry *entry = entries; entry->long_name; entry++)
        if (file_of(entry) && !g_strv_contains(outputs, entry->long_name))
            protect_input(file_of(entry));
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        bool is_recording = strcmp(entry->long_name, "output") == 0;
        if (file_of(entry) && g_strv_contains(outputs, entry->long_name) &&
            !(is_recording ? may_replace : may_replace_with_report)(file_of(entry), &error)) {
            fail_with(&error);
            return false;
        }
    }
    return true;
}

GStrv parse_options(const struct command *command, char **arguments, const GOptionEntry *entries)
{
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_autofree char *program = g_strconcat("plumbline ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_auto(GStrv) rest = spell_out_options(arguments, entries, command->runs_program);
    g_autoptr(GError) problem = NULL;

    g_set_prgname(program);
    setlocale(LC_CTYPE, "C.UTF-8"); /* GLib's usage line has an ellipsis */
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, command->runs_program);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse_strv(context, &rest, &problem)) {
        fail_usage(command, problem->message);
        return NULL;
    }

    /* GLib leaves the "--" in when an operand after it starts with a dash. */
    GStrv operands = rest + 1 + (g_strcmp0(rest[1], "--") == 0);
    if (!command->operands && operands[0]) {
        g_autofree char *message = g_strdup_printf("unexpected argument %s", operands[0]);
        fail_usage(command, message);
        return NULL;
    }
    return spares_inputs(entries, operands) ? g_strdupv(operands) : NULL;
}

bool option_within(const char *name, gint64 value, gint64 lowest, gint64 highest)
{
    if (value < lowest || value > highest)
        say("%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, name, lowest, highest,
            value);
    return value >= lowest && value <= highest;
}

enum exit_status fail_usage(const struct command *command, const char *problem)
{
    say("%s; see `plumbline %s --help`", problem, command->name);
    return EXIT_TROUBLE;
}

enum exit_status fail_with(const struct pl_error *error)
{
    say("%s", error->message);
    return EXIT_TROUBLE;
}
