/*
 * The functions that raise exceptions, such as _Unwind_RaiseException, resume the catching frame by
 * writing its registers and address over the ones that they saved, and returning. From then on
 * their tables lead to a caller that looks sound but is not theirs. On arm that lasts for the whole
 * second phase of a throw. This tells when it has happened, and finds the true caller.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_RAISER_H
#define PLUMBLINE_ENGINE_UNWIND_RAISER_H

#include "engine/unwind/lost_return.h"

/* For a site whose table rule has been found. */
enum raiser pl_raiser_at(const struct site *site);

/* Whether a raiser has found the frame that it will resume, and may have begun to copy its
 * registers. The return address is the last of them to be overwritten. */
bool pl_raiser_is_installing(const struct site *site);

/* The true return address, given the one that the frame now holds; 0 if it is lost. */
uint64_t pl_raiser_return_address(const struct lost_frame *frame, uint64_t held);

/* The call that a raiser is about to resume, as code pointers. Its landing pad may already have
 * been written over its return address, farther up the stack. */
struct resumption {
    bool is_under_way;
    uint64_t return_address; /* 0 until the registers are all that call's */
    uint64_t landing_pad;    /* 0 where that cannot happen */
};

/* For a frame that holds another address than its own. */
struct resumption pl_raiser_resumption(const struct lost_frame *frame, uint64_t held);

#endif
