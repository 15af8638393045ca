/* The blocks that are live in a process: those of the heap, and each thread's thread-locals. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_BLOCKS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_BLOCKS_H

#include "harness/recorder/hook_roles.h"
#include "harness/recorder/plugin/memory.h"
#include "harness/truth/facts.h"

/* With the lock held. */
void blocks_add_thread_image(uint64_t address, uint64_t file_size, uint64_t size);

/* To be called at the first instruction of an allocator. */
void blocks_hook(enum hook_role role);

/* To be called before each instruction. Returns false within an allocator. Otherwise, if one has
 * just returned one of the first blocks of a group, sets born to that block. */
bool blocks_step(struct range *born);

/* Where an address lies, as this thread stands. */
struct memory_spot blocks_locate(uint64_t address);

#endif
