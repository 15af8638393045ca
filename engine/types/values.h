/* Arithmetic on values that are known only as an origin plus a constant. */
#ifndef PLUMBLINE_ENGINE_TYPES_VALUES_H
#define PLUMBLINE_ENGINE_TYPES_VALUES_H

#include "engine/types/analysis.h"

/* Adds an origin, which moves all the others in memory. */
struct value pl_value_new(struct analysis *analysis, enum origin_kind kind, uint32_t instruction);

struct value pl_value_add(struct analysis *analysis, struct value a, struct value b, uint32_t at);
struct value pl_value_scale(struct analysis *analysis, struct value a, int64_t factor, uint32_t at);
struct value pl_value_choice(struct analysis *analysis, struct value a, struct value b,
                             uint32_t at);

/* The result of an operation from PL_OP_COPY to PL_OP_XOR; old is what its register held. */
struct value pl_value_compute(struct analysis *analysis, const struct pl_op *op, struct value a,
                              struct value b, struct value old, uint32_t at);

/* The rest may be used once the values have reached their fixed point. */

/* The different values that a join or a choice may take: origin->input_count of them. They last
 * until the next call. */
const struct value *pl_origin_inputs(struct analysis *analysis, uint32_t index);

/* For a join or a choice whose inputs all step from one other origin; else ORIGIN_NOTHING's. */
struct series pl_origin_series(struct analysis *analysis, uint32_t origin);

/* The origin taken as an integer. Its stride is 1 if nothing is known. */
struct series pl_origin_number(struct analysis *analysis, uint32_t origin);

uint64_t pl_common_stride(uint64_t a, int64_t b);

#endif
