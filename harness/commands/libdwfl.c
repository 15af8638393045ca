/* plumbline libdwfl: each sample's frames, as elfutils' unwinder finds them. */
#include "harness/commands/command.h"
#include "harness/profilers/elfutils/walk.h"

static enum exit_status run(const struct command *command, char **arguments)
{
    g_autofree char *input = NULL;
    const GOptionEntry entries[] = {
        {"input", 'i', 0, G_OPTION_ARG_FILENAME, &input,
         "A file from `plumbline record`, with its truth beside it (perf.data)", "FILE"},
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!operands)
        return EXIT_TROUBLE;
    return print_libdwfl_stacks(input ? input : "perf.data", &error) ? EXIT_FINE
                                                                     : fail_with(&error);
}

static const struct command libdwfl_command = {
    .name = "libdwfl",
    .summary = "Print each sample's frames as elfutils' unwinder finds them, in JSON",
    .examples = "  plumbline record --probe leaf -o leaf.data -- ./program\n"
                "  plumbline libdwfl -i leaf.data\n",
    .run = run,
};
REGISTER(command, libdwfl_command);
