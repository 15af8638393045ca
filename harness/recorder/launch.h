/* How QEMU is started for a program: by the recorder for the first one, and by the plugin for each
 * that is run with execve. Both link this. */
#ifndef PLUMBLINE_HARNESS_RECORDER_LAUNCH_H
#define PLUMBLINE_HARNESS_RECORDER_LAUNCH_H

#include "harness/recorder/channel.h"

#include <glib.h>

/* What the kernel would run for a file: the file itself, or the interpreter of a script. */
typedef struct program {
    char *name; /* of the process */
    char *path;
    GStrv argv;
} Program;

/* Returns false if path, or an interpreter that it leads to, is no executable file. program->path
 * then names the one at fault. */
bool program_resolve(struct program *program, const char *path, const char *const *argv);
void program_clear(struct program *program);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Program, program_clear)

/* The architecture in an ELF file's header, or NULL. */
const struct guest *launch_find_guest(const struct channel *settings, const char *path);

struct launch {
    const struct program *program;
    const struct guest *guest;
    GStrv environment; /* as the program is to see it */
    /* The architecture of the process that calls execve, if one does. */
    const struct guest *launched_from;
    int descriptor; /* of the channel, in QEMU's process */
    bool is_waiting;
};

typedef struct launch_command {
    GStrv argv, environment;
} LaunchCommand;

/* Fails only if LD_LIBRARY_PATH is needed and would have a comma, which QEMU cannot pass on. */
bool launch_command(const struct channel *settings, const struct launch *launch,
                    struct launch_command *command);
void launch_command_clear(struct launch_command *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LaunchCommand, launch_command_clear)

/* What the plugin learns from that command. */
struct plugin_arguments {
    int descriptor;
    unsigned guest;
    bool is_waiting;
    const char *name;
    const char *program; /* its real path */
};

bool plugin_arguments_parse(char **arguments, int count, struct plugin_arguments *parsed);

#endif
