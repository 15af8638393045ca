/* Known failures, so that a project fails only on new ones. docs/profilers.md has the format. */
#ifndef PLUMBLINE_HARNESS_CHECK_BASELINE_H
#define PLUMBLINE_HARNESS_CHECK_BASELINE_H

#include "harness/check/result.h"

/* The set of the titles of the failures in a file. */
GHashTable *baseline_read(const char *path, struct pl_error *error);

/* Makes the file, which need not exist, hold the failures among the results. What it says of checks
 * that did not run, or were skipped, is kept. */
bool baseline_update(const char *path, const GPtrArray *results, struct pl_error *error);

/* Makes each known failure an expected one, and remarks on each that now passes. Returns how many
 * do. */
unsigned baseline_apply(GHashTable *known, GPtrArray *results);

#endif
