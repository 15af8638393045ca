/*
 * Follows a stack pointer that leaves its frames: in longjmp, in a throw, or on its way to another
 * stack. The thread is then adrift until its next jump or call shows where it has gone.
 */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SWITCHES_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SWITCHES_H

#include "harness/recorder/plugin/shadow.h"

/* Nothing further above a stack's first stack pointer is of use to an unwinder. */
enum {
    COPIED_ABOVE_BASE = 512
};

/* Whether the last instruction went where a return instruction would have. */
static inline bool looks_like_return(const struct shadow *shadow, const struct state *state)
{
    if (guest.link)
        return state_return_address(state) == state->pc;
    return state->sp == shadow->sp + guest.word_size && memory_word(shadow->sp) == state->pc;
}

/* The stack pointer has moved above its frames, or a long way, or while the thread was adrift. */
void switch_by_move(struct shadow *shadow, const struct state *state);

/* A thread that is adrift has jumped, or made a call. The call's frame is not yet pushed. */
void switch_by_jump(struct shadow *shadow, const struct state *state);
void switch_by_call(struct shadow *shadow, const struct state *state);

/* A thread has jumped that may have left its stack unnoticed. */
void switch_suspected(struct shadow *shadow, const struct state *state);

/* The kernel has put the thread somewhere that its frames do not explain. */
void switch_by_kernel(struct shadow *shadow, const struct state *state);

/* With the lock held: parks the present stack, or drops it if it has ended, and goes on with the
 * one that is given, whose reference the thread takes. */
void switch_to(struct shadow *shadow, struct stack *stack, bool has_ended);

#endif
