/* The values that an origin ranges over. These may be asked once tracking is done. */
#ifndef PLUMBLINE_ENGINE_TYPES_SERIES_H
#define PLUMBLINE_ENGINE_TYPES_SERIES_H

#include "engine/types/analysis.h"

/* The different values that a join or a choice may take: origin->input_count of them. They last
 * until the next call. */
const struct value *pl_origin_inputs(struct analysis *analysis, uint32_t index);

/* For a join or a choice whose inputs all step from one other origin; else ORIGIN_NOTHING's. */
struct series pl_origin_series(struct analysis *analysis, uint32_t origin);

/* The origin taken as an integer. Its stride is 1 if nothing is known. */
struct series pl_origin_number(struct analysis *analysis, uint32_t origin);

struct spread pl_spread_sum(struct spread a, struct spread b);

/* The spread, plus any multiple of step. */
struct spread pl_spread_by(struct spread spread, int64_t step);

/* How many leaps and strides it takes to go so far. The stride must not be 0. */
uint64_t pl_spread_steps(struct spread spread, uint64_t bytes);

#endif
