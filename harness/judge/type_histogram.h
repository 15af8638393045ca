/* Holds a profiler's histograms of the types that a check names against the true counts. */
#ifndef PLUMBLINE_HARNESS_JUDGE_TYPE_HISTOGRAM_H
#define PLUMBLINE_HARNESS_JUDGE_TYPE_HISTOGRAM_H

#include "harness/judge/judge.h"
#include "harness/judge/objects.h"

struct true_histogram *true_histogram_new(const struct trial *trial, const struct objects *objects);
void true_histogram_free(struct true_histogram *histogram);

/* Counts one load or store by the instruction at address. */
void true_histogram_add(struct true_histogram *histogram, uint64_t address,
                        const struct touch *touch, bool store);

/* Asks the profiler for its histograms. */
void true_histogram_judge(struct true_histogram *histogram, struct verdict *verdict);

#endif
