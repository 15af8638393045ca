/* Rules from an architecture's own unwind table and from its chain of frames. */
#ifndef PLUMBLINE_ENGINE_UNWIND_CONVENTIONS_H
#define PLUMBLINE_ENGINE_UNWIND_CONVENTIONS_H

#include "engine/image/image.h"
#include "engine/unwind/rule.h"

/* True only in the body of a function. */
bool pl_own_table_rule(struct pl_image *image, uint64_t address, struct rule *rule);

/* Fails where the architecture has no chain. */
bool pl_frame_chain_rule(const struct pl_arch *arch, struct rule *rule);

/* The mode bits of the instruction at address: as its symbols say, or else as it looks. */
uint8_t pl_likely_mode(struct pl_image *image, uint64_t address);

#endif
