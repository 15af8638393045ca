/* How a callee returns, for calls.c. */
#ifndef PLUMBLINE_ENGINE_FLOW_RETURNS_H
#define PLUMBLINE_ENGINE_FLOW_RETURNS_H

#include "engine/flow/graph.h"

/* The bytes of arguments that a function pops as it returns. Fails if no return is found. */
bool flow_bytes_popped(struct pl_image *image, uint64_t pointer, int32_t *popped);

/* Where a transfer goes, judging by it and the instruction before, which may be empty. Returns a
 * code pointer or 0, and sets *slot to the word that it goes through or 0. */
uint64_t flow_built_target(struct pl_image *image, const struct pl_instruction *before,
                           const struct pl_instruction *transfer, uint64_t *slot);

#endif
