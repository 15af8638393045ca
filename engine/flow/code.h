/* An image's code, one instruction or one call site at a time. */
#ifndef PLUMBLINE_ENGINE_FLOW_CODE_H
#define PLUMBLINE_ENGINE_FLOW_CODE_H

#include "engine/flow/graph.h"

/* The image's own decoder, which lives as long as it does. */
struct pl_decoder *pl_image_decoder(struct pl_image *image);

/* Decodes at an address with that decoder, as pl_lift() does. Returns false if there is no code. */
bool pl_image_decode(struct pl_image *image, uint64_t address, pl_context context,
                     struct pl_instruction *instruction);

/* The alignment of instructions in a mode. */
static inline unsigned code_step(const struct pl_arch *arch, uint8_t mode)
{
    return arch->instruction_alignment * (arch->mode_mask && !mode ? 2 : 1);
}

/* Whether an instruction is likely to start at address, judging by the bytes before it. */
bool pl_starts_instruction(struct pl_image *image, uint64_t address, uint8_t mode);

/* Where an exception that passes through the byte at address lands, or 0. */
uint64_t pl_landing_pad(struct pl_image *image, uint64_t address);

#endif
