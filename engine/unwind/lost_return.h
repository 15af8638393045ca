/*
 * Finds a return address that is no longer anywhere in its frame: longjmp and the raisers of
 * exceptions overwrite theirs, and a function that never returns need not save it.
 *
 * The caller's own return address is still on the stack, and the call before that address names the
 * caller. If the caller has just one call that leads here, that call gives the lost address. It may
 * also get here by way of a relay: a short function that has no frame and lets its own return
 * address go, as arm's __cxa_end_cleanup does.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_LOST_RETURN_H
#define PLUMBLINE_ENGINE_UNWIND_LOST_RETURN_H

#include "engine/space/space.h"
#include "engine/unwind/site.h"

enum {
    MAX_SCANNED_BYTES = 8192
};

/* The frame whose return address is in doubt. Its function is called the callee. */
struct lost_frame {
    GHashTable *cache; /* see pl_call_cache_new() */
    struct space *space;
    const struct stack_copy *stack;
    const struct site *site;
    uint64_t bias; /* from the addresses of the site's image to run-time ones */
    uint64_t sp, caller_sp;
    const struct registers *caller; /* for pl_infer_return_address() */
    uint64_t signature_mask;
    /* A landing pad that a raiser may have written over a return address, and that address. */
    uint64_t landing_pad, overwritten;
};

/* A code pointer in an image that is mapped. */
struct mapped_code {
    struct pl_image *image;
    uint64_t pointer;
    uint64_t bias;
};

/* Keeps what is learnt about calls, for one unwinder. */
GHashTable *pl_call_cache_new(void);

/* The word at an address without its signature, or 0 if it cannot be read. */
uint64_t pl_stack_word(const struct lost_frame *frame, uint64_t address);

bool pl_locate_code(const struct lost_frame *frame, uint64_t pointer, struct mapped_code *code);

/* Whether the call before a return address leads to the callee, directly or by tail calls. */
enum leads {
    LEADS_NO,
    LEADS_PERHAPS,
    LEADS_YES,
};

enum leads pl_call_leads(const struct lost_frame *frame, uint64_t return_address);

/* The lost return address, or 0 unless exactly one fits. */
uint64_t pl_infer_return_address(const struct lost_frame *frame);

/* The same from the caller's own return address alone. With no stack to bear it out, the caller
 * must have no other way to the callee at all. */
uint64_t pl_return_address_below(const struct lost_frame *frame, uint64_t outer);

#endif
