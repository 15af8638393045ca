/* libunwind, started from the signal's context. */
#include "context.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <string.h>

size_t plumbline_unwind(void *ucontext, uintptr_t *addresses, size_t capacity)
{
    unw_context_t *context = ucontext;
    unw_cursor_t cursor;
    unw_word_t address;
    size_t count = 0;

#ifdef UNW_TARGET_ARM
    /* Only here is its context no ucontext_t, but the sixteen registers, of which pc is the last.
     */
    unw_context_t registers = {0};
    memcpy(registers.regs, (char *)ucontext + PC_OFFSET - 15 * 4, 16 * 4);
    context = &registers;
#endif
    if (unw_init_local2(&cursor, context, UNW_INIT_SIGNAL_FRAME) != 0)
        return 0;
    while (count < capacity && unw_get_reg(&cursor, UNW_REG_IP, &address) == 0 && address) {
        addresses[count++] = address;
        if (unw_step(&cursor) <= 0)
            break;
    }
    return count;
}
