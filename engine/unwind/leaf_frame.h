/*
 * A kernel records a call chain by following frame pointers. Where calls link through a register,
 * the start of that chain is right only if the sampled function has built its frame. This says how
 * far it has got.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_LEAF_FRAME_H
#define PLUMBLINE_ENGINE_UNWIND_LEAF_FRAME_H

#include "engine/image/image.h"

/* Nothing is known of a frame that has none of these. */
enum leaf_frame {
    LEAF_KNOWN = 1 << 0,
    LEAF_IN_CHAIN = 1 << 1,        /* the head of the chain is this frame, and not its caller's */
    LEAF_RETURNS_TO_LINK = 1 << 2, /* the link register holds its return address */
    LEAF_SAVED_RETURN = 1 << 3,    /* the stack does */
};

/* A set of those, before the instruction at address. The answer is kept. */
unsigned pl_leaf_frame(struct pl_image *image, uint64_t address);

#endif
