/* Gives each sample of a recording its type. */
#ifndef PLUMBLINE_HARNESS_VIEWS_TYPES_SAMPLES_H
#define PLUMBLINE_HARNESS_VIEWS_TYPES_SAMPLES_H

#include "harness/views/types/coverage.h"
#include "harness/views/types/histogram.h"

/* Sets imprecise to an event whose samples may have skidded, or NULL. */
bool tally_samples(struct pl_recording *recording, bool skid, struct histogram *histogram,
                   struct coverage *coverage, const struct pl_event **imprecise,
                   struct pl_error *error);

#endif
