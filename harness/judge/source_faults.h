/* Faults at places in the source, as the objects that `verify --json` lists under `faults`. */
#ifndef PLUMBLINE_HARNESS_JUDGE_SOURCE_FAULTS_H
#define PLUMBLINE_HARNESS_JUDGE_SOURCE_FAULTS_H

#include "harness/truth/debug_info.h"

#include <jansson.h>

/* about is "types" or "inlines", address is as linked, and source may be NULL. */
json_t *source_fault(const char *about, const char *score, const char *path, uint64_t address,
                     const struct source_place *source);

/* Sets its one-line `problem`, and its `details` from lines that end with NULL. */
void source_fault_explain(json_t *fault, const char *problem, const char *const *lines);

/* Moves the faults to an array: the wrong ones first, and those of one function together, the
 * function with the most first. */
void source_faults_append(json_t *array, GPtrArray *faults);

/* Appends the first few faults of an array, for people. */
void append_source_faults(GString *out, const json_t *array);

#endif
