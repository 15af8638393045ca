/* The libraries that run inside the emulated program. They are compiled from harness/guest when
 * they are first needed, and are kept in the work folder. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_GUEST_LIBRARY_H
#define PLUMBLINE_HARNESS_PROFILERS_GUEST_LIBRARY_H

#include "harness/profilers/profiler.h"

/* Sets *path to a new string. unwinder is the library that the agent is to load. REPLY_FAILED means
 * that the compiler refused the source. */
enum reply build_guest_library(const struct pl_arch *arch, const char *name, const char *unwinder,
                               const char *const *flags, char **path, struct pl_error *error);

/* Sets *agent to a new string, the library that the recorder must preload into the program for this
 * profiler, or to NULL if the profiler does not run inside the program. */
enum reply profiler_agent(const struct profiler *profiler, const char *program, char **agent,
                          struct pl_error *error);

#endif
