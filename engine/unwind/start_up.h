#ifndef PLUMBLINE_ENGINE_UNWIND_START_UP_H
#define PLUMBLINE_ENGINE_UNWIND_START_UP_H

#include "engine/image/image.h"

/* Whether a byte belongs to the code that the kernel enters, which has no caller. */
bool pl_is_start_up_code(struct pl_image *image, uint64_t address);

/* Between the system call that makes a thread and its call of the thread's function, the new thread
 * has its maker's link register, but no caller. */
enum __attribute__((packed)) thread_start {
    THREAD_START_NO,
    THREAD_START_IF_ZERO, /* both threads get here, and the new one's result is 0 */
    THREAD_START_YES,
};

/* pointer has mode bits. */
enum thread_start pl_thread_start(struct pl_image *image, uint64_t pointer);

#endif
