/* Finds the command and runs it. */
#include "harness/commands/command.h"
#include "harness/support/changed_files.h"
#include "harness/support/heaps.h"
#include "harness/support/lost_pages.h"
#include "harness/views/warnings.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

static void print_usage(FILE *stream)
{
    g_autoptr(GPtrArray) commands = REGISTERED(command);

    fputs("Usage: plumbline COMMAND [OPTION...]\n\n"
          "Tells whether a profiler is telling the truth.\n\nCommands:\n",
          stream);
    for (unsigned i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];
        fprintf(stream, "  %-10s %s\n", command->name, command->summary);
    }
    fputs("\n`plumbline COMMAND --help` gives a command's options, with examples.\n", stream);
}

static enum exit_status run(char **arguments)
{
    const char *name = arguments[0];

    if (!name || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_usage(name ? stdout : stderr);
        return name ? EXIT_FINE : EXIT_TROUBLE;
    }
    if (strcmp(name, "--version") == 0) {
        puts("plumbline " PL_VERSION);
        return EXIT_FINE;
    }

    const struct command *command = registry_find(REGISTERED(command), name);
    if (command)
        return command->run(command, arguments);

    g_auto(GStrv) names = registry_names(REGISTERED(command));
    const char *meant = closest_name(name, (const char *const *)names);
    if (meant)
        say("there is no command %s; did you mean %s?", name, meant);
    else
        say("there is no command %s; see `plumbline --help`", name);
    return EXIT_TROUBLE;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    start_heaps();
    /* If our parent ignores it, the exit status of every child would be lost. */
    signal(SIGCHLD, SIG_DFL);
    start_watching_files();
    pl_set_file_handler(watch_mapping, NULL);
    catch_lost_pages();
    pl_set_log_handler(show_warning, NULL);
    enum exit_status status = run(argv + 1);

    const char *changed = status == EXIT_FINE ? find_changed_file() : NULL;
    if (changed) {
        say("%s" CHANGED_MEANWHILE, changed);
        status = EXIT_TROUBLE;
    }
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    if (errno != EPIPE)
        say("cannot write the output: %s", g_strerror(errno));
    return EXIT_TROUBLE;
}
