/* Arithmetic on values that are known only as an origin plus a constant. */
#ifndef PLUMBLINE_ENGINE_TYPES_VALUES_ARITHMETIC_H
#define PLUMBLINE_ENGINE_TYPES_VALUES_ARITHMETIC_H

#include "engine/types/values/dataflow.h"

/* Adds an origin, which moves all the others in memory. */
struct value pl_value_new(struct dataflow *dataflow, enum origin_kind kind, uint32_t instruction);

struct value pl_value_add(struct dataflow *dataflow, struct value a, struct value b, uint32_t at);
struct value pl_value_scale(struct dataflow *dataflow, struct value a, int64_t factor, uint32_t at);
struct value pl_value_choice(struct dataflow *dataflow, struct value a, struct value b,
                             uint32_t at);

/* The result of an operation from PL_OP_COPY to PL_OP_XOR; old is what its register held. */
struct value pl_value_compute(struct dataflow *dataflow, const struct pl_op *op, struct value a,
                              struct value b, struct value old, uint32_t at);

#endif
