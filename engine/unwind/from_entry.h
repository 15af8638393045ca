/*
 * Rules from the way into a function: follow the stack pointer, the return address and the saved
 * registers from its entry through its whole control-flow graph, to a fixed point.
 */
#ifndef PLUMBLINE_ENGINE_FROM_ENTRY_H
#define PLUMBLINE_ENGINE_FROM_ENTRY_H

#include "engine/image/image.h"
#include "engine/unwind/rule.h"

/*
 * Each gives the rule before the instruction at address, or with after_call, after the call whose
 * last byte is at address. The first takes the entry from a symbol or a frame description. The
 * second looks back for a prologue that leads to the instruction, in code of the given mode.
 */
bool pl_rule_from_entry(struct pl_image *image, uint64_t address, bool after_call,
                        struct rule *rule);
bool pl_rule_from_prologue(struct pl_image *image, uint64_t address, uint8_t mode, bool after_call,
                           struct rule *rule);

enum frame_state {
    FRAME_UNKNOWN,
    FRAME_LIVE,
    FRAME_GONE, /* the stack pointer and the return address are as a callee would want them */
};

/* Before the instruction at address, if the entry of its function is known. */
enum frame_state pl_frame_state(struct pl_image *image, uint64_t address);

#endif
