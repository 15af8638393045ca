/* libunwind, from inside the handler and through its signal frame. */
#include "protocol.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>

size_t plumbline_unwind(void *ucontext, uintptr_t *addresses, size_t capacity)
{
    unw_context_t context;
    unw_cursor_t cursor;
    unw_word_t address;
    size_t count = 0;

    (void)ucontext;
    unw_getcontext(&context);
    if (unw_init_local(&cursor, &context) != 0)
        return 0;
    while (count < capacity && unw_step(&cursor) > 0 &&
           unw_get_reg(&cursor, UNW_REG_IP, &address) == 0 && address)
        addresses[count++] = address;
    return count;
}
