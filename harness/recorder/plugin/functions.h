/* Where functions begin and end, as their files declare. Registers alone cannot tell a tail call
 * from a jump back into the caller. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_FUNCTIONS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_FUNCTIONS_H

#include "harness/recorder/plugin/memory.h"

/* With the lock held: a file has been mapped, and may not be the one that had this path before. */
void functions_forget(const char *path);

/* With the lock held. The range is empty if no function is known there. */
struct range function_around(uint64_t address);

/* With the lock held: whether a jump leads from elsewhere into the middle of the function that has
 * made a call. */
bool jump_enters_caller(uint64_t from, uint64_t to, uint64_t return_address);

#endif
