/* Follows a thread into a signal handler, and out of it. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SIGNALS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SIGNALS_H

#include "harness/recorder/plugin/shadow.h"

/* Handlers by the low bits of their address, so that most steps need no search. */
extern bool maybe_handler[1024];

static inline bool signal_may_lead_to(uint64_t pc)
{
    return maybe_handler[pc / 2 % G_N_ELEMENTS(maybe_handler)];
}

/* Process-wide; address is 0 for a signal that has no handler. */
void signal_set_handler(unsigned signal, uint64_t address, bool siginfo);

/* Follows the thread to a state that a signal, or a return from one, may have led to. Returns false
 * if one did. It may move the signal's frame, and the state's stack pointer with it. */
bool signal_follow(struct shadow *shadow, struct state *state);

/* The thread has returned from a handler through the kernel. */
void signal_leave(struct shadow *shadow);

#endif
