/* Numbers by name, as the truth has them and as a profiler gives them. */
#ifndef PLUMBLINE_HARNESS_JUDGE_NAMED_COUNTS_H
#define PLUMBLINE_HARNESS_JUDGE_NAMED_COUNTS_H

#include "harness/judge/judge.h"

GTree *named_counts_new(void);

/* name may be NULL. */
void named_counts_add(GTree *counts, const char *name, size_t count);

/* Words the reported counts, and fails with that reason unless they are the true ones. */
void named_counts_judge(GTree *true_counts, GTree *reported, const char *reason,
                        struct verdict *verdict);

#endif
