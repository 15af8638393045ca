/* What the unwinder knows about one place in an image. It is worked out once, and kept. */
#ifndef PLUMBLINE_ENGINE_UNWIND_SITE_H
#define PLUMBLINE_ENGINE_UNWIND_SITE_H

#include "engine/flow/calls.h"
#include "engine/unwind/rule.h"
#include "engine/unwind/start_up.h"

/* Whether a site is in a function that raises exceptions; see raiser.h. */
enum __attribute__((packed)) raiser {
    RAISER_NO,
    RAISER_LIKELY, /* it has no name, and saves registers as only those do */
    RAISER_SURE,   /* by its name, or by how it returns */
};

struct site {
    struct pl_image *image;
    uint64_t address;
    uint8_t mode;
    /* Whether address was found as a return address. A signal trampoline is returned to, but was
     * never called from, so there this is false. */
    bool is_return_address;
    bool is_plausible; /* as what it was found as: a return address must follow a call */
    enum thread_start thread_start;
    enum raiser raiser;
    bool is_installing; /* see pl_raiser_is_installing() */
    /* If the code runs straight to a return, as a helper's does: the register that holds the
     * address which it returns to. */
    pl_reg returns_through;
    pl_reg call_link; /* for a return address, the register that the call before it links through */
    bool has_derived, has_last_resort;
    bool is_go;      /* and may have no frame, which a chain of frames would pass over */
    uint64_t callee; /* for a return address, where the call before it goes; 0 if not known */

    /* Each of these is NULL if there is none. */
    struct rule *table;
    /* What the instructions say for certain, unless the table is known to say the same.
     * Compilers often leave prologues and epilogues out of their tables. */
    struct rule *cross_check;
    /* In a conditional epilogue, the cross-check holds if the condition does not, and this if it
     * does. A sample does not say which. */
    struct rule *if_taken;
    struct rule *derived; /* see pl_site_derived() */
    struct rule *last_resort;
};

/* The image must be of a supported architecture. pointer is an address in it, which has mode bits
 * if it is a return address. With tables_only, a site has only a table rule, and is plausible. */
struct site *pl_site(struct pl_image *image, uint64_t pointer, bool is_return_address,
                     bool tables_only);

/* What the call before a return address does. */
static inline const struct call_effect *pl_site_call_effect(const struct site *site)
{
    return pl_effect_of_call(site->image, site->callee, site->address | site->mode);
}

/* The best rule that the instructions give, for when there is no other or it fails; or NULL. */
const struct rule *pl_site_derived(struct site *site);

/* A rule for when that one is missing or implausible, or NULL. With a link register it loses_pc. */
const struct rule *pl_site_last_resort(struct site *site);

#endif
