/* An emulated thread, and the events that it sends about itself. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_THREAD_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_THREAD_H

#include "harness/recorder/plugin/seen.h"
#include "harness/recorder/plugin/shadow.h"

struct thread {
    struct registers registers;
    struct shadow shadow;
    uint64_t countdown;    /* instructions until the next sample */
    uint64_t salt;         /* sets its samples apart from those of other threads, if not 0 */
    uint64_t arguments[4]; /* of the system call in progress */
    struct recent_keys recent;
};

/* QEMU runs each guest thread on a host thread of its own. NULL before its first instruction. */
extern __thread struct thread *this_thread;

/* Sets up for threads and forks. */
void threads_start(void);

/* To be called at a thread's first instruction. */
void thread_begin(unsigned cpu);

/* These are about the instruction that the shadow stack was last brought to. */
void thread_send_sample(struct thread *thread);
void thread_send_step(struct thread *thread, bool diverted);

#endif
