/* plumbline symbolize: addr2line's job. */
#include "harness/commands/command.h"
#include "harness/views/symbolize/batch.h"

#include <unistd.h>

static enum exit_status run(const struct command *command, char **arguments)
{
    struct answer_style style = {0};
    g_autofree char *path = NULL;
    g_autofree char *sysroot = NULL;
    const GOptionEntry entries[] = {
        {"exe", 'e', 0, G_OPTION_ARG_FILENAME, &path, "The program or library", "BINARY"},
        {"addresses", 'a', 0, G_OPTION_ARG_NONE, &style.addresses, "Show each address", NULL},
        {"functions", 'f', 0, G_OPTION_ARG_NONE, &style.functions, "Show function names", NULL},
        {"inlines", 'i', 0, G_OPTION_ARG_NONE, &style.inlines, "Show the callers of inlined code",
         NULL},
        {"demangle", 'C', 0, G_OPTION_ARG_NONE, &style.demangle, "Demangle C++ and Rust names",
         NULL},
        {"pretty-print", 'p', 0, G_OPTION_ARG_NONE, &style.pretty, "One line for each frame", NULL},
        {"basenames", 's', 0, G_OPTION_ARG_NONE, &style.basenames, "Leave out folders", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &style.json, "One JSON object for each address", NULL},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot, "Also look for debug files under DIR",
         "DIR"},
        {0},
    };
    g_auto(GStrv) addresses = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!addresses)
        return EXIT_TROUBLE;
    if (!path)
        return fail_usage(command, "name the binary with -e");
    struct batch *batch = batch_new(path, sysroot, &style, &error);
    if (!batch)
        return fail_with(&error);

    for (GStrv address = addresses; *address; address++)
        batch_add(batch, *address);
    batch_answer(batch);
    bool read = addresses[0] || batch_answer_lines(batch, STDIN_FILENO, &error);
    bool all_valid = batch_was_valid(batch);
    batch_free(batch);
    return !read ? fail_with(&error) : all_valid ? EXIT_FINE : EXIT_TROUBLE;
}

static const struct command symbolize = {
    .name = "symbolize",
    .summary = "Name the function, file, line and inlined frames of addresses",
    .operands = "[ADDRESS...]",
    .examples = "  plumbline symbolize -e ./app -fiCp 0x1139\n"
                "  plumbline symbolize -e ./app --json < addresses.txt\n",
    .run = run,
};
REGISTER(command, symbolize);
