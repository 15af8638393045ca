/* Walks a sampled stack. */
#ifndef PLUMBLINE_ENGINE_UNWIND_UNWINDER_H
#define PLUMBLINE_ENGINE_UNWIND_UNWINDER_H

#include "engine/space/space.h"
#include "engine/unwind/rule.h"

/* More than a stack copy can hold; a walk that gets this far is going round in circles. */
enum {
    MAX_FRAMES = 20000
};

struct unwinder;

struct unwinder *pl_unwinder_new(bool tables_only);
void pl_unwinder_free(struct unwinder *unwinder);

/* The bits of a return address that may hold a signature. A kernel signs in all those that its
 * addresses leave free, and the highest mapping or the stack pointer shows how many that is. */
uint64_t pl_signature_mask(const struct pl_arch *arch, const struct space *space, uint64_t sp);

/* Appends to frames, an array of struct pl_frame, the frame of the registers' pc and its callers,
 * until it has max_frames in all. The registers are used up. */
enum pl_stack_end pl_unwind(struct unwinder *unwinder, struct space *space,
                            struct registers *registers, const struct stack_copy *stack,
                            size_t max_frames, GArray *frames);

/* The return address that a call chain leaves out between a sampled frame, which has an image, and
 * the return address outer; or 0 if the code does not settle it. */
uint64_t pl_skipped_caller(struct unwinder *unwinder, struct space *space,
                           const struct pl_frame *frame, uint64_t outer);

#endif
