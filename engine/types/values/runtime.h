/* What the analysis needs to know of the linker, the C library and the kernel. */
#ifndef PLUMBLINE_ENGINE_TYPES_VALUES_RUNTIME_H
#define PLUMBLINE_ENGINE_TYPES_VALUES_RUNTIME_H

#include "engine/flow/calls.h"

struct runtime {
    bool has_thread_block; /* at a distance from the thread pointer that the linker fixed */
    int64_t thread_block;

    /* Addresses of variables; 0 for those that the image lacks. */
    uint64_t canary, this_cpu_offset, cpu_offsets;
    pl_reg global_pointer;
    uint64_t global_pointer_value;
    GHashTable *callees;
};

extern const char pl_canary_symbol[];

const struct runtime *pl_runtime(struct pl_image *image);

/* Whether a constant may be an address, as it can only in an image linked for one place. */
bool pl_is_absolute_address(const struct pl_image *image, uint64_t constant);

struct callee {
    const char *name;      /* its symbol's, or NULL */
    bool is_local;         /* its code is in this image */
    bool is_static;        /* only its own unit calls it */
    bool returns_argument; /* its first, as memcpy() does */
    uint64_t kept;         /* scratch registers that it leaves alone, which its callers may know */
    const struct call_effect *effect;
};

/* What a call or a tail call goes to. Never NULL. */
const struct callee *pl_callee(struct pl_image *image, const struct flow_instruction *call);

#endif
