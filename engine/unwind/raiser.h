/*
 * The functions that raise exceptions, such as _Unwind_RaiseException, resume the catching frame by
 * writing its registers and address over the ones that they saved, and returning. From then on
 * their tables lead to a caller that looks sound but is not theirs. On arm that lasts for the whole
 * second phase of a throw. This tells when it has happened, and finds the true caller.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_RAISER_H
#define PLUMBLINE_ENGINE_UNWIND_RAISER_H

#include "engine/space/space.h"
#include "engine/unwind/site.h"

/* For a site whose table rule has been found. */
enum raiser pl_raiser_at(const struct site *site);

/* A raiser's frame, as a rule has unwound it. */
struct raiser_frame {
    struct space *space;
    const struct stack_copy *stack;
    const struct site *site;
    uint64_t bias; /* from the addresses of the site's image to run-time ones */
    uint64_t sp, caller_sp;
    uint64_t signature_mask;
};

/* Keeps what is learnt about calls, for one unwinder. */
GHashTable *pl_raiser_cache_new(void);

/* The true return address, given the one that the frame now holds; 0 if it is lost. */
uint64_t pl_raiser_return_address(GHashTable *cache, const struct raiser_frame *frame,
                                  uint64_t held);

#endif
