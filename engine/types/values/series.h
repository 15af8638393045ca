/* The values that an origin ranges over. These may be asked once tracking is done. */
#ifndef PLUMBLINE_ENGINE_TYPES_VALUES_SERIES_H
#define PLUMBLINE_ENGINE_TYPES_VALUES_SERIES_H

#include "engine/types/values/dataflow.h"

/* The different values that a join or a choice may take: origin->input_count of them. They last
 * until the next call. */
const struct join_input *pl_origin_inputs(struct dataflow *dataflow, uint32_t index);

/* For a join or a choice whose inputs all step from one other origin; else ORIGIN_NOTHING's. */
struct series pl_origin_series(struct dataflow *dataflow, uint32_t origin);

/* The origin taken as an integer. Its stride is 1 if nothing is known. */
struct series pl_origin_number(struct dataflow *dataflow, uint32_t origin);

struct indexing pl_indexing_sum(struct indexing a, struct indexing b);

/* The indexing, plus any multiple of step. */
struct indexing pl_indexing_by(struct indexing indexing, int64_t step);

/* The indexing, plus either 0 or distance. */
struct indexing pl_indexing_or(struct indexing indexing, int64_t distance);

/* How many outer and inner steps it takes to go so far. The stride must not be 0. */
uint64_t pl_indexing_steps(struct indexing indexing, uint64_t bytes);

#endif
