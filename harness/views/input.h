/* The options of every command that reads a recording. */
#ifndef PLUMBLINE_HARNESS_VIEWS_INPUT_H
#define PLUMBLINE_HARNESS_VIEWS_INPUT_H

#include "engine/plumbline.h"

#include <glib.h>

typedef struct input {
    char *path; /* NULL if none was given */
    char *sysroot, *vmlinux, *kallsyms;
    gboolean debuginfod, tables_only;
} Input;

/* Entries for a list of GOptionEntry. */
// clang-format off
#define INPUT_OPTIONS(input)                                                                       \
    {"input", 'i', 0, G_OPTION_ARG_FILENAME, &(input).path,                                        \
     "The recording (perf.data); - is standard input", "FILE"},                                    \
    {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &(input).sysroot,                                     \
     "Look for mapped and debug files under DIR first", "DIR"},                                    \
    {"symfs", 0, 0, G_OPTION_ARG_FILENAME, &(input).sysroot,                                       \
     "The same, as perf spells it", "DIR"},                                                        \
    {"vmlinux", 0, 0, G_OPTION_ARG_FILENAME, &(input).vmlinux,                                     \
     "The recorded kernel's ELF file", "FILE"},                                                    \
    {"kallsyms", 0, 0, G_OPTION_ARG_FILENAME, &(input).kallsyms,                                   \
     "A copy of the recorded kernel's /proc/kallsyms", "FILE"},                                    \
    {"debuginfod", 0, 0, G_OPTION_ARG_NONE, &(input).debuginfod,                                   \
     "Fetch missing files from the servers in DEBUGINFOD_URLS", NULL},                             \
    {"tables", 0, 0, G_OPTION_ARG_NONE, &(input).tables_only,                                      \
     "Unwind by the binaries' own tables alone", NULL}
// clang-format on

struct pl_recording *input_open(const Input *input, struct pl_error *error);

/* For a command that is about to end. Freeing all that was learnt of the images would take a
 * twentieth of its time, so that is left to the system. */
void input_abandon(struct pl_recording *recording);

void input_clear(Input *input);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_clear)

#endif
