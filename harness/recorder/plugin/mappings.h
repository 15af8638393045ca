/* Tells the recorder what the process has mapped, and keeps the probes that it answers with. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_MAPPINGS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_MAPPINGS_H

#include "harness/recorder/plugin/memory.h"

/* Announces the program and its interpreter, which QEMU loads without a system call. program is
 * an address in its code, or 0 if QEMU does not tell. */
void mappings_start(uint64_t entry, uint64_t program);

/* The guest has mapped or protected a range. */
void mappings_changed(struct range range, unsigned protection, bool anonymous);
void mappings_removed(struct range range);

/* If address is in code that QEMU supplied, saves that code, once. */
void mappings_need_code(uint64_t address);

bool mappings_is_probe(uint64_t address);

#endif
