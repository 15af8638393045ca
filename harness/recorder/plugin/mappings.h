/* Tells the recorder what the process has mapped, and keeps the probes that it answers with. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_MAPPINGS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_MAPPINGS_H

#include "harness/recorder/plugin/regions.h"

/* Announces the program and its interpreter, which QEMU loads without a system call. program is
 * an address in the code of the file at path, or 0 if QEMU does not tell. */
void mappings_start(uint64_t entry, uint64_t program, const char *path);

/* What the guest has done with mmap, mremap, mprotect and munmap. */
void mappings_added(struct region region);
void mappings_moved(struct range from, struct range to);
void mappings_protected(struct range range, unsigned protection);
void mappings_removed(struct range range);

/* If address is in code that QEMU supplied, saves that code, once. */
void mappings_need_code(uint64_t address);

/* Whether a function could return to address. */
bool mappings_is_code(uint64_t address);

/* A hash of the file at address, which tells it from others that were there before. */
unsigned mappings_file_hash(uint64_t address);

/* Whether a function starts at address. */
bool mappings_is_entry(uint64_t address);

bool mappings_is_probe(uint64_t address);

#endif
