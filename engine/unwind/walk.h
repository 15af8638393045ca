/* One walk up a stack. unwinder.c takes the usual steps, and odd_frames.c the rare ones. */
#ifndef PLUMBLINE_ENGINE_UNWIND_WALK_H
#define PLUMBLINE_ENGINE_UNWIND_WALK_H

#include "engine/unwind/helper.h"
#include "engine/unwind/raiser.h"
#include "engine/unwind/site.h"

enum {
    CACHE_BITS = 14
};

/* A run-time address, looked up. */
struct place {
    uint64_t key;
    uint64_t version;  /* of the address space; 0 in an empty slot */
    struct site *site; /* NULL without an image that can be unwound */
    bool is_plausible;
    struct pl_frame frame;
};

struct unwinder {
    bool tables_only;
    GHashTable *call_cache;
    struct place cache[1 << CACHE_BITS];
};

struct walk {
    struct unwinder *unwinder;
    struct space *space;
    struct registers *registers;
    const struct stack_copy *stack;
    uint64_t signature_mask;
    /* The registers that came from a raiser's frame. They may be those of the frame that it is
     * about to resume, and surely are once that is under way. */
    uint64_t suspect;
    struct resumption resumed;
    /* The present frame. */
    struct site *site;
    const struct pl_frame *frame;
    /* Its caller, once a rule has given a plausible one. */
    const struct rule *rule;
    struct unwound caller;
    const struct place *place;
    struct site *after_helper; /* if set, it stands in for the caller's own site */
    struct patched_stack patched;
    enum pl_stack_end end; /* why the first rule that was tried gave none */
};

static inline bool refuse(struct walk *walk, enum pl_stack_end end)
{
    if (walk->end == PL_END_NO_RULE)
        walk->end = end;
    return false;
}

/* Makes what a rule gives the caller, if that is plausible. The rule may be NULL. */
bool pl_try_rule(struct walk *walk, const struct rule *rule);

/* The result lasts until the next look-up, which pl_try_rule() also makes. */
const struct place *pl_look_up_return(const struct walk *walk, uint64_t pointer);

/* Each of these returns whether it has found the caller. */
bool pl_leave_helper(struct walk *walk) __attribute__((cold));
bool pl_choose_in_epilogue(struct walk *walk) __attribute__((cold));
bool pl_mend_return_address(struct walk *walk, const struct rule *rule) __attribute__((cold));

/* A frame that is found through a suspect register is better found from the stack pointer. Returns
 * whether that settles the matter, and then sets *found. */
bool pl_avoid_suspect(struct walk *walk, bool *found) __attribute__((cold));
void pl_update_suspect(struct walk *walk) __attribute__((cold));

/* For a frame whose own caller is implausible: whether its call does not lead to the callee.
 * Start-up code that makes no call may pass on whatever the loader left in the link register. */
bool pl_is_left_over(const struct walk *walk, const struct site *callee) __attribute__((cold));

/* For when the registers have become the caller's: if the frame was binding a profiling hook, the
 * caller is the function that called the hook, and not the one that the link register gave. */
void pl_return_from_binding(struct walk *walk);

#endif
