/* Running a profiler under valgrind. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_MEMCHECK_H
#define PLUMBLINE_HARNESS_PROFILERS_MEMCHECK_H

#include "harness/support/process.h"

/* As run_process(), but fails too if the process, or one that it starts, misuses memory or leaks
 * some for certain. The reports are kept in the folder LOG.memcheck. */
bool run_under_memcheck(const struct process *process, struct pl_error *error);

#endif
