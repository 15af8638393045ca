/*
 * Judges the functions, files and lines that a profiler gives each address of any program: against
 * the binary's debug info, and against the functions that an instrumented program really entered.
 */
#ifndef PLUMBLINE_HARNESS_JUDGE_INLINE_HEARING_H
#define PLUMBLINE_HARNESS_JUDGE_INLINE_HEARING_H

#include "harness/judge/stacks.h"

typedef struct inline_hearing InlineHearing;

/* It listens to the reader's facts, and must be summed up before the reader is closed. */
struct inline_hearing *inline_hearing_new(StackReader *reader);
void inline_hearing_free(struct inline_hearing *hearing);

/* Takes in the frames of a stack as far as their addresses are right. */
void inline_hearing_add(struct inline_hearing *hearing, const struct stack_case *stack);

/*
 * Returns the `inlines` object of `verify --json`, and appends an object to faults for each address
 * that is wrong. Returns JSON's null if there is no debug info, or if the profiler gives no inlined
 * frames and nothing else is wrong. With needs_inlines, giving none is wrong too.
 */
json_t *inline_hearing_sum_up(struct inline_hearing *hearing, bool needs_inlines, json_t *faults);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(InlineHearing, inline_hearing_free)

#endif
