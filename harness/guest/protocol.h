/*
 * How the agent, a library inside the emulated program, talks to the recorder's plugin: it writes a
 * message to a descriptor that does not exist, and the plugin sees the system call. Both sides
 * compile this file, so it has only types whose layout is the same everywhere.
 */
#ifndef PLUMBLINE_HARNESS_GUEST_PROTOCOL_H
#define PLUMBLINE_HARNESS_GUEST_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

/* What an unwinder's library defines. It gives the stack, innermost first, and returns its depth.
 */
size_t plumbline_unwind(void *ucontext, uintptr_t *addresses, size_t capacity);

enum {
    AGENT_DESCRIPTOR = -0x706d,
    AGENT_SIGNAL = 16, /* SIGSTKFLT, which Linux never sends and programs do not use */
    MAX_CHAIN = 7000,  /* a perf.data record has room for these and the registers */
};

enum agent_says {
    /* The two handlers, the numbers of futex, futex_time64 and rt_sigprocmask, and the function
     * from which on there are to be no samples. */
    AGENT_READY,
    /* The interrupted pc, whether there is only one thread, and a struct agent_orders to fill. */
    AGENT_BEGINS,
    AGENT_ANSWERS, /* the addresses, their count, and an enum unwinder_fate */
    AGENT_RETURNS, /* the next return from a signal goes back to the program */
};

struct agent_message {
    uint64_t says;
    uint64_t values[6];
};

/* The plugin writes these. To give up on the unwinder, it sets fate and sends the signal again. */
struct agent_orders {
    uint64_t capacity;
    uint64_t fate;
};

/* Any value between the first two is the signal that the unwinder crashed with. */
enum unwinder_fate {
    UNWINDER_RETURNED,
    UNWINDER_LOOPED = 128,
    UNWINDER_DEADLOCKED,
    UNWINDER_STALLED,
    UNWINDER_OVERRAN, /* it claims more frames than there is room for */
};

/* A sample's call chain starts with perf's mark for user code. If the unwinder did not return, the
 * chain is one other mark: this one less its fate. */
#define CHAIN_RETURNED ((uint64_t)-512)
#define CHAIN_FATES ((uint64_t)-3072)

#endif
