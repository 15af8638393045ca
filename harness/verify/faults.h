/* Stacks that are not exact, grouped by the instruction that the profiler could not get past. */
#ifndef PLUMBLINE_HARNESS_VERIFY_FAULTS_H
#define PLUMBLINE_HARNESS_VERIFY_FAULTS_H

#include "harness/judge/stacks.h"

struct faults;

struct faults *faults_new(void);
void faults_free(struct faults *faults);

/* Returns the description of the fault if it is the first at its instruction, or else NULL. */
const json_t *faults_add(struct faults *faults, const struct stack_case *stack);

/* An object for each instruction, as `verify --json` gives them: wrong ones first, those of one
 * function together, and the most frequent first. */
json_t *faults_to_json(const struct faults *faults);

#endif
