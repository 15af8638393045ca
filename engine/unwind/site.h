/* What the unwinder knows about one place in an image. It is worked out once, and kept. */
#ifndef PLUMBLINE_ENGINE_SITE_H
#define PLUMBLINE_ENGINE_SITE_H

#include "engine/image/image.h"
#include "engine/unwind/rule.h"

struct site {
    struct pl_image *image;
    uint64_t address;
    /* Whether address was found as a return address. A signal trampoline is returned to, but was
     * never called from, so there this is false. */
    bool is_return_address;
    struct rule *rule; /* NULL if there is none */
};

/* The image must be of a supported architecture. */
struct site *pl_site(struct pl_image *image, uint64_t address, bool is_return_address);

#endif
