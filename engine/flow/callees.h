/* What the graph of a function needs to know of the code around it. */
#ifndef PLUMBLINE_ENGINE_FLOW_CALLEES_H
#define PLUMBLINE_ENGINE_FLOW_CALLEES_H

#include "engine/flow/graph.h"

/* Decodes at an address with the image's decoder. Returns false if there is no code. */
bool pl_image_decode(struct pl_image *image, uint64_t address, pl_context context,
                     struct pl_instruction *instruction);

/* As pl_never_returns(), for a call through the word at an address. */
bool pl_slot_never_returns(struct pl_image *image, uint64_t slot);

/* If all that the function at a pointer does is to put its return address in a register, as
 * __x86.get_pc_thunk.bx does: that register. Otherwise PL_NO_REG. */
pl_reg pl_pc_thunk_register(struct pl_image *image, uint64_t pointer);

/* Where an exception that passes through the byte at address lands, or 0. */
uint64_t pl_landing_pad(struct pl_image *image, uint64_t address);

#endif
