/*
 * Sampling with an unwinder inside the program. When a sample is due, the thread gets a real signal
 * before the instruction runs, and the agent (harness/guest/agent.c) calls the unwinder from the
 * handler. That whole excursion is hidden from the rest of the plugin. The sample is sent when the
 * instruction comes round again, with the unwinder's answer as its call chain.
 */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_INTERRUPT_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_INTERRUPT_H

#include "harness/recorder/plugin/thread.h"

/* To be called first at each instruction. Returns whether there is nothing more to do for it. */
bool interrupt_hides_step(uint64_t pc);

/* Whether the agent is there to take a signal. */
bool interrupt_is_possible(void);

/* Does not return, unless the thread cannot take a signal here, and so gives no sample. caller is
 * the return address of the call from translated code to the plugin. */
void interrupt_for_sample(unsigned cpu, void *caller);

/* Moves the answer for the sample that is being sent, and returns its count of words. */
size_t interrupt_take_chain(uint64_t *chain);

/* To be called first in each system call and after it. Each returns whether to pass over it. */
bool interrupt_hides_call(enum pl_syscall call, int64_t number, const uint64_t arguments[4]);
bool interrupt_hides_result(enum pl_syscall call, int64_t result);

#endif
