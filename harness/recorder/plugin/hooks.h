/* The functions that the recorder has asked the plugin to follow. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_HOOKS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_HOOKS_H

#include "harness/recorder/plugin/memory.h"
#include "harness/recorder/plugin/qemu.h"

/* With the lock held: takes in the hooks among some probes, and appends the others to rest. */
void hooks_add(const uint64_t *probes, unsigned count, GArray *rest);

/* With the lock held. */
void hooks_remove(struct range range);

/* To be called after the callback that brings the shadow stack to the instruction is registered. */
void hooks_translate(struct qemu_instruction *instruction, uint64_t pc);

#endif
