/*
 * Rules from the way into a function: follow the stack pointer, the return address and the saved
 * registers from its entry through its whole control-flow graph, to a fixed point.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_FROM_ENTRY_H
#define PLUMBLINE_ENGINE_UNWIND_FROM_ENTRY_H

#include "engine/image/image.h"
#include "engine/unwind/tracker.h"

enum {
    MAX_FUNCTION_SIZE = 64 << 10
}; /* where nothing says how long one is */

/* The rule before the instruction at address, or with after_call, after the call whose last byte is
 * at address. The entry is taken from a symbol or a frame description. */
bool pl_rule_from_entry(struct pl_image *image, uint64_t address, bool after_call,
                        struct rule *rule);

/* A rule for the same point that loses_pc. Where the entry is not known, it supposes that the
 * function has no frame, which the search for the return address then puts to the test. */
bool pl_rule_for_lost_return(struct pl_image *image, uint64_t address, bool after_call,
                             struct rule *rule);

/* The state at the same point, supposing that a function starts at entry. */
bool pl_state_from(struct pl_image *image, uint64_t entry, uint8_t mode, uint64_t address,
                   bool after_call, struct frame_tracker *state);

/* In the middle of an epilogue that runs only under a condition: the rule for when that does not
 * hold. Fails anywhere else. */
bool pl_rule_if_epilogue_is_skipped(struct pl_image *image, uint64_t address, struct rule *rule);

enum frame_state {
    FRAME_UNKNOWN,
    FRAME_LIVE,
    FRAME_GONE,      /* the stack pointer and the return address are as a callee would want them */
    FRAME_SWITCHED,  /* the stack pointer was loaded through the first argument, as by setcontext */
    FRAME_ABANDONED, /* longjmp, or a function that never returns, has let the return address go */
};

/* Before the instruction at address, if the entry of its function is known. */
enum frame_state pl_frame_state(struct pl_image *image, uint64_t address);

#endif
