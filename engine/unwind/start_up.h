#ifndef PLUMBLINE_ENGINE_START_UP_H
#define PLUMBLINE_ENGINE_START_UP_H

#include "engine/image/image.h"

/* Whether a byte belongs to the code that the kernel enters, which has no caller. */
bool pl_is_start_up_code(struct pl_image *image, uint64_t address);

/* Whether an instruction lies between a system call that makes a thread and the branch that sends
 * the new one off. There the new thread, whose result is 0, has its maker's link register but no
 * caller. pointer has mode bits. */
bool pl_may_start_thread(struct pl_image *image, uint64_t pointer);

#endif
