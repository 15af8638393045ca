/* What the judges of backtraces share: scoring every sample, and wording stacks for a golden. */
#ifndef PLUMBLINE_HARNESS_JUDGE_STACK_TRIAL_H
#define PLUMBLINE_HARNESS_JUDGE_STACK_TRIAL_H

#include "harness/judge/judge.h"
#include "harness/judge/stacks.h"

/* Called for each sample, after its stack was scored. */
typedef void stack_hook(const struct stack_case *stack, struct verdict *verdict);

extern const struct setting stack_settings[];

/* hook may be NULL. with_lines is the default of the `lines` setting. */
void run_stack_trial(const struct trial *trial, struct verdict *verdict, stack_hook *hook,
                     bool with_lines);

/* A golden's frame may give aliases, as "a | b", and may be "(maybe inlined)". */
bool golden_frame_accepts(const char *golden, const char *wording);

#endif
