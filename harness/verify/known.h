/* The baseline of `verify`: the functions in which a profiler is known to be at fault. Each has a
 * line such as "wrong in memcpy (libc.so.6)". */
#ifndef PLUMBLINE_HARNESS_VERIFY_KNOWN_H
#define PLUMBLINE_HARNESS_VERIFY_KNOWN_H

#include "harness/support/error.h"

#include <glib.h>
#include <jansson.h>

/* The set of the file's lines. */
GHashTable *read_known_faults(const char *path, struct pl_error *error);

/* faults is the array of `verify --json`. */
bool write_known_faults(const char *path, const json_t *faults, struct pl_error *error);

/* known may be NULL. */
bool is_known_fault(GHashTable *known, const json_t *fault);

/* Sets "known" on each fault that the set has, or on all of them if it is NULL. Returns how many of
 * the set's lines no fault has. */
unsigned mark_known_faults(GHashTable *known, json_t *faults);

/* How many samples or instructions the known faults of one kind stand for. about is NULL for
 * stacks. */
uint64_t count_known_faults(const json_t *faults, const char *about, const char *score);

#endif
