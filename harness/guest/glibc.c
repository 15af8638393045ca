/* glibc's backtrace(). */
#include "protocol.h"

#include <execinfo.h>

size_t plumbline_unwind(void *ucontext, uintptr_t *addresses, size_t capacity)
{
    (void)ucontext;
    return backtrace((void **)addresses, (int)capacity);
}
