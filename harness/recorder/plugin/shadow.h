/*
 * The shadow stack: a thread's true callers, learnt by watching the pc, the stack pointer and the
 * link register. It decodes no instruction and reads no unwind table.
 */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SHADOW_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SHADOW_H

#include "harness/recorder/plugin/memory.h"
#include "harness/recorder/plugin/registers.h"

struct shadow_frame {
    uint64_t address; /* where the caller goes on */
    uint64_t sp;      /* the caller's stack pointer there */
    uint64_t hash;    /* of this address and the outer ones that belong to the context */
    bool interrupted; /* by a signal: the address is no return address */
    bool alternate;   /* sp is on the alternate signal stack */
    bool doubtful;    /* a signal came while the stack was unsettled, here or further out */
};

struct shadow {
    GArray *frames; /* outermost first */
    struct range home;
    struct range alternate;
    /* The last instruction. next is 0 if that did not lead to the present one. */
    uint64_t pc, next, sp;
    /* The stack pointer has left the frames behind, and the thread has not yet landed in one. */
    bool unsettled;
    GHashTable *returns; /* for each pc and stack pointer that a call came back with, the depth */
};

void shadow_init(struct shadow *shadow, struct range home, uint64_t sp);
void shadow_clear(struct shadow *shadow);

/* Follows the thread to the instruction that it is about to run. Returns false if a signal or a
 * return from one led there. */
bool shadow_step(struct shadow *shadow, struct registers *registers, uint64_t pc, unsigned size);

/* The thread has returned from a signal handler through the kernel. */
void shadow_leave_signal(struct shadow *shadow);

/* Process-wide; address is 0 for a signal that has no handler. */
void shadow_set_handler(unsigned signal, uint64_t address, bool siginfo);

/* Whether the frames are the truth at this moment. */
bool shadow_is_settled(const struct shadow *shadow);

/* A hash of the present instruction and its context. */
uint64_t shadow_hash(const struct shadow *shadow);

/* A hash of the innermost caller alone. */
uint64_t shadow_caller_hash(const struct shadow *shadow);

#endif
