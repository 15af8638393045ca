/* An emulated thread, and the events that it sends about itself. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_THREAD_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_THREAD_H

#include "harness/recorder/plugin/qemu.h"
#include "harness/recorder/plugin/shadow.h"

struct thread {
    uint64_t countdown; /* instructions until the next sample */
    struct guest_registers registers;
    uint64_t arguments[SYSCALL_ARGUMENTS]; /* of the system call in progress */
    struct shadow shadow;
};

/* QEMU runs each guest thread on a host thread of its own. NULL before its first instruction. */
extern __thread struct thread *this_thread __attribute__((tls_model("initial-exec")));

/* Sets up for threads and forks. */
void threads_start(void);

/* To be called at a thread's first instruction. */
void thread_begin(unsigned cpu);

/* These are about the instruction that the shadow stack was last brought to. */
void thread_send_sample(struct thread *thread);
void thread_send_step(struct thread *thread, bool diverted);

#endif
