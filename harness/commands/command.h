/* What every command shares. A command's file defines one, and names it to REGISTER(command, ...).
 */
#ifndef PLUMBLINE_HARNESS_COMMANDS_COMMAND_H
#define PLUMBLINE_HARNESS_COMMANDS_COMMAND_H

#include "engine/plumbline.h"
#include "harness/support/error.h"
#include "harness/support/registry.h"
#include "harness/support/text.h"

struct command {
    const char *name;
    const char *summary;
    const char *operands; /* for the usage line; NULL if it takes none */
    const char *examples; /* lines, each indented by two spaces */
    bool runs_program;    /* its options end at the first operand */
    enum exit_status (*run)(const struct command *command, char **arguments);
};

/*
 * Takes the options out of arguments, which starts with the command's name, and returns the
 * operands that are left. Returns NULL after saying what is wrong. Exits after --help.
 *
 * Text options should be G_OPTION_ARG_FILENAME, which takes any bytes in any locale.
 */
GStrv parse_options(const struct command *command, char **arguments, const GOptionEntry *entries);

/* Says so if an option's value is out of range. */
bool option_within(const char *name, gint64 value, gint64 lowest, gint64 highest);

/* Each says what is wrong, and returns EXIT_TROUBLE. */
enum exit_status fail_usage(const struct command *command, const char *problem);
enum exit_status fail_with(const struct pl_error *error);

#endif
