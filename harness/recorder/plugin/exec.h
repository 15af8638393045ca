/* Follows execve. Left to itself, QEMU would hand the new program to the host's kernel. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_EXEC_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_EXEC_H

#include "harness/recorder/launch.h"

/* program is the real path of the one that this process runs. */
void exec_start(const char *program);

/* Takes the arguments of execveat, and replaces this process with a QEMU that runs the program.
 * Returns if the program cannot be emulated or the call would fail; QEMU then makes the call. */
void exec_follow(int folder, uint64_t path, uint64_t argv, uint64_t environment);

#endif
