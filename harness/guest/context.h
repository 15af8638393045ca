/* Reading registers from a ucontext_t. The harness defines these from the architecture's table when
 * it compiles this folder for a guest; the values here only let linters read the code. */
#ifndef PLUMBLINE_HARNESS_GUEST_CONTEXT_H
#define PLUMBLINE_HARNESS_GUEST_CONTEXT_H

#include "protocol.h"

#ifndef UNWINDER
#define UNWINDER "unwinder.so"
#define CODE_MASK UINT64_MAX /* takes mode bits and signatures off a code pointer */
#define PC_OFFSET 0          /* in a ucontext_t, like the next two */
#define SP_OFFSET 0
#define CHAIN_OFFSET 0 /* the rest are the fields of struct pl_frame_chain */
#define CHAIN_IS_BACK 0
#define CHAIN_RETURN_ADDRESS 8
#define CHAIN_PREVIOUS 0
#endif

static inline uintptr_t saved_register(const void *ucontext, size_t offset)
{
    return *(const uintptr_t *)((const char *)ucontext + offset);
}

#endif
