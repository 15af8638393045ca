/* Finds the frames that a thread has arrived in, on its own stack or on a parked one. It changes
 * nothing, and is used with the channel's lock held. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_LANDING_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_LANDING_H

#include "harness/recorder/plugin/shadow.h"

/* How well a place fits a stack's frames, from worst to best. */
enum stack_fit {
    FIT_NONE,
    FIT_KNOWN_SITE, /* a call was made there before, as with setjmp followed by alloca */
    FIT_CALL_SP,    /* a function made a call with this stack pointer: a landing pad, or setjmp */
    FIT_MOVED,      /* a return, but on a copy of the stack */
    FIT_WITHIN,     /* in the function that left the stack */
    FIT_RETURN,
};

struct landing {
    enum stack_fit fit;
    struct stack *stack;
    struct shadow_frame *top; /* of the frames that remain */
};

/* The best fit among the stacks that are where they were left. is_known_site says that the arrival
 * is at the return address of some call. */
struct landing landing_find(const struct shadow *shadow, const struct state *state,
                            struct arrival arrival, bool is_known_site);

/* A return on a copy of a parked stack. Go copies a stack to make it larger or smaller. */
struct landing landing_on_copy(const struct shadow *shadow, const struct state *state);

#endif
