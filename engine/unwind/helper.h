/*
 * A sample in a helper (see struct call_effect) finds its caller's frame half built or half taken
 * down, in a way that no table describes. So the rest of the helper is run on the sampled
 * registers, and the caller is then unwound as if the sample had been taken where it returns to.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_HELPER_H
#define PLUMBLINE_ENGINE_UNWIND_HELPER_H

#include "engine/flow/calls.h"
#include "engine/unwind/rule.h"

/* A stack with the words that a helper has yet to store laid over it. */
struct patched_stack {
    struct stack_copy view;
    const struct stack_copy *sampled;
    unsigned count;
    struct {
        uint64_t address, value;
    } words[MAX_HELPER_INSTRUCTIONS];
};

/* Runs a helper from the instruction at address in its image. Fails, having changed no register, if
 * the helper has no such instruction or the stack pointer would be lost. */
bool pl_finish_helper(const struct call_effect *effect, uint64_t address,
                      struct registers *registers, const struct stack_copy *stack,
                      struct patched_stack *patched);

#endif
