/* RECORD_OBJECTS: a bounded number of each instruction's accesses, and the facts from which the
 * objects that they touch can be told. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_TOUCHES_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_TOUCHES_H

#include "harness/recorder/plugin/qemu.h"

/* To be called after the callback that brings the shadow stack to the instruction is registered,
 * and before hooks_translate(). */
void touches_translate(struct qemu_instruction *instruction, uint64_t pc);

#endif
