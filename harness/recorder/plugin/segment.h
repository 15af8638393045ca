/*
 * Keeps the base of a thread's own segment. The kernel has a table of segments for each thread, but
 * QEMU 7.2 has one for all, so a thread that loads its segment may get another thread's base.
 */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SEGMENT_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SEGMENT_H

#include "harness/recorder/plugin/qemu.h"
#include "harness/recorder/plugin/registers.h"

/* To be called when any system call succeeds. */
void segment_follow_call(int64_t number, uint64_t first_argument);

void segment_translate(struct qemu_instruction *instruction, uint64_t pc);

/* To be called when a signal handler is entered, and when one has returned. */
void segment_follow_signal(struct guest_registers *registers, bool has_returned);

#endif
