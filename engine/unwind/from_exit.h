/*
 * A rule from the way out of a function: follow the code from an instruction to a return, and see
 * where the return address, the stack pointer and the saved registers come from. This needs neither
 * a symbol nor the function's start.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_FROM_EXIT_H
#define PLUMBLINE_ENGINE_UNWIND_FROM_EXIT_H

#include "engine/image/image.h"
#include "engine/unwind/rule.h"

enum exit_search {
    SEARCH_STRAIGHT, /* a short way, and past no conditional branch */
    SEARCH_TAKEN,    /* the same, supposing that every condition holds */
    SEARCH_WIDE,
    /* And on after indirect jumps: the cases of a switch that was not resolved tend to follow it.
     */
    SEARCH_PAST_JUMPS,
};

enum exit_found {
    FOUND_NOTHING,
    /* An indirect jump that the rule takes for a tail call, but that may be a switch; or a return
     * that reads through one register what may have been saved through another. */
    FOUND_DOUBTFUL,
    FOUND_RETURN,
};

/* pointer has mode bits. after_call says that the instruction is reached by a return. */
enum exit_found pl_rule_from_exit(struct pl_image *image, uint64_t pointer, bool after_call,
                                  enum exit_search kind, struct rule *rule);

/* Whether SEARCH_STRAIGHT finds a return. Even if that makes no rule, *returns_through is set to
 * the register that now holds the address which the code returns to, or else to PL_NO_REG. */
bool pl_rule_from_straight_exit(struct pl_image *image, uint64_t pointer, bool after_call,
                                struct rule *rule, pl_reg *returns_through);

#endif
