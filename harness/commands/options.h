/* Options as people type them. */
#ifndef PLUMBLINE_HARNESS_COMMANDS_OPTIONS_H
#define PLUMBLINE_HARNESS_COMMANDS_OPTIONS_H

#include "harness/support/error.h"

#include <glib.h>

/* A copy of a command's name and arguments in which whatever getopt_long() accepts is spelled as
 * GLib needs it: -giFILE becomes -g -i FILE, and --job=2 becomes --jobs 2. With ends_at_operand,
 * the first operand ends the options. */
GStrv spell_out_options(char **arguments, const GOptionEntry *entries, bool ends_at_operand);

/* Turns the values of --arch, which are lists, into the architectures' own names. They become NULL
 * if all are meant. */
bool read_architectures(GStrv *values, struct pl_error *error);

#endif
