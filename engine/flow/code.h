/* An image's code, one instruction or one call site at a time. */
#ifndef PLUMBLINE_ENGINE_FLOW_CODE_H
#define PLUMBLINE_ENGINE_FLOW_CODE_H

#include "engine/flow/graph.h"

/* The image's own decoder, which lives as long as it does. */
struct pl_decoder *pl_image_decoder(struct pl_image *image);

/* Decodes at an address with that decoder. Returns false if there is no code. */
bool pl_image_decode(struct pl_image *image, uint64_t address, pl_context context,
                     struct pl_instruction *instruction);

/* Where an exception that passes through the byte at address lands, or 0. */
uint64_t pl_landing_pad(struct pl_image *image, uint64_t address);

#endif
