/* Takes the mere conventions out of another profiler's backtraces, so that only faults are left. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_NORMALIZE_H
#define PLUMBLINE_HARNESS_PROFILERS_NORMALIZE_H

#include "harness/profilers/profiler.h"

/*
 * Writes the JSON lines of the file raw to question->output: in order of time, with names in the
 * usual spelling, and with addresses as `script` gives them. An address is changed only where it is
 * another way to write the true one: its offset in its file, a return address less one, or one with
 * the Thumb bit.
 */
enum reply normalize_stacks(const struct question *question, const char *raw,
                            struct pl_error *error);

#endif
