/* Each sample's frames, as elfutils' unwinder finds them. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_ELFUTILS_WALK_H
#define PLUMBLINE_HARNESS_PROFILERS_ELFUTILS_WALK_H

#include "harness/support/error.h"

/* Prints a line of JSON for each sample of a file from `plumbline record`. */
bool print_libdwfl_stacks(const char *path, struct pl_error *error);

#endif
