/* Judges the type that a profiler gives each instruction of any program. */
#ifndef PLUMBLINE_HARNESS_JUDGE_TYPE_HEARING_H
#define PLUMBLINE_HARNESS_JUDGE_TYPE_HEARING_H

#include "harness/judge/type_claim.h"
#include "harness/profilers/profiler.h"

/* What the profiler must be asked about a recording that was made with RECORD_OBJECTS. */
struct question type_question(const char *recording);

/* Knows the typedefs of the program's own files. */
TypeSpellings *spellings_for(const TrueObjects *objects);

/*
 * Returns the `types` object of `verify --json`, and appends to faults an object for each
 * instruction that is wrong, and then for each that is unknown. Returns NULL if the answer is
 * malformed.
 */
json_t *hear_types(TrueObjects *objects, struct answer *answer, json_t *faults,
                   struct pl_error *error);

/* How many instructions such an object counts as judged. */
double types_judged(const json_t *types);

#endif
