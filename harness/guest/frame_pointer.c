/* A plain walk of frame pointers, or of the back chain, as profilers do that read no tables. */
#include "context.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LARGEST_FRAME = 1 << 20
};

/* The kernel reads the new mask before it finds that the operation is invalid. */
static bool read_word(uintptr_t address, uintptr_t *word)
{
    if (!address || address % sizeof(*word) ||
        (syscall(SYS_rt_sigprocmask, -1, address & ~(uintptr_t)7, NULL, 8) != 0 && errno == EFAULT))
        return false;
    *word = *(const uintptr_t *)address;
    return true;
}

size_t plumbline_unwind(void *ucontext, uintptr_t *addresses, size_t capacity)
{
    uintptr_t floor = saved_register(ucontext, SP_OFFSET), address;
    uintptr_t frame = saved_register(ucontext, CHAIN_OFFSET);
    size_t count = 0;

    addresses[count++] = saved_register(ucontext, PC_OFFSET);
    /* With a back chain, a function keeps its return address in its caller's frame. */
    if (CHAIN_IS_BACK && !read_word(frame, &frame))
        return count;
    while (count < capacity && frame - floor < LARGEST_FRAME &&
           read_word(frame + CHAIN_RETURN_ADDRESS, &address) && address) {
        addresses[count++] = address & CODE_MASK;
        floor = frame + 1;
        if (!read_word(frame + CHAIN_PREVIOUS, &frame))
            break;
    }
    return count;
}
