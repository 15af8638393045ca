/* Gives each sample of a recording its type. */
#ifndef PLUMBLINE_HARNESS_VIEWS_TYPES_SAMPLES_H
#define PLUMBLINE_HARNESS_VIEWS_TYPES_SAMPLES_H

#include "harness/views/skid.h"
#include "harness/views/types/coverage.h"
#include "harness/views/types/histogram.h"

bool tally_samples(struct pl_recording *recording, struct skid skid, struct histogram *histogram,
                   struct coverage *coverage, struct pl_error *error);

#endif
