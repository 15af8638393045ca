/* The variables in a function's frame, by where they lie and when they are in scope. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_LOCALS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_LOCALS_H

#include "engine/types/values/dataflow.h"

/* A variable, or a piece of one, in the frame. */
struct frame_variable {
    int64_t offset; /* at which the whole variable would start */
    const struct location *location;
};

/* Takes those that the dataflow's bindings put in the frame. */
struct locals *pl_locals_new(const struct dataflow *dataflow);
void pl_locals_free(struct locals *locals);

bool pl_binds_local(const struct binding *binding);

/* The variable that an instruction finds at an offset in the frame, or NULL. */
const struct frame_variable *pl_local_at(struct locals *locals, int64_t offset,
                                         const struct flow_instruction *instruction);

/* The struct frame_variable of each that starts at offset and is in scope at address. The array
 * lasts until the next call. */
const GPtrArray *pl_locals_starting_at(struct locals *locals, int64_t offset, uint64_t address);

#endif
