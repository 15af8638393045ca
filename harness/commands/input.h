/* The options of every command that reads a recording. */
#ifndef PLUMBLINE_HARNESS_INPUT_H
#define PLUMBLINE_HARNESS_INPUT_H

#include "engine/plumbline.h"

#include <glib.h>

typedef struct input {
    char *path; /* NULL if none was given */
    char *sysroot;
    gboolean tables_only;
} Input;

/* Entries for a list of GOptionEntry. */
// clang-format off
#define INPUT_OPTIONS(input)                                                                       \
    {"input", 'i', 0, G_OPTION_ARG_FILENAME, &(input).path,                                        \
     "The recording (perf.data); - is standard input", "FILE"},                                    \
    {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &(input).sysroot,                                     \
     "Look for mapped and debug files under DIR first", "DIR"},                                    \
    {"tables", 0, 0, G_OPTION_ARG_NONE, &(input).tables_only,                                      \
     "Unwind by the binaries' own tables alone", NULL}
// clang-format on

struct pl_recording *input_open(const Input *input, struct pl_error *error);
void input_clear(Input *input);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_clear)

#endif
