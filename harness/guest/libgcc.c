/* The unwinder that gcc's runtime has for exceptions. */
#include "protocol.h"

#include <unwind.h>

struct libgcc_walk {
    uintptr_t *next, *end;
};

/* Past the outermost frame, libgcc makes one more call, with an address of 0. */
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data)
{
    struct libgcc_walk *walk = data;

    if (walk->next == walk->end || !_Unwind_GetIP(context))
        return _URC_END_OF_STACK;
    *walk->next++ = _Unwind_GetIP(context);
    return _URC_NO_REASON;
}

size_t plumbline_unwind(void *ucontext, uintptr_t *addresses, size_t capacity)
{
    struct libgcc_walk walk = {addresses, addresses + capacity};

    (void)ucontext;
    _Unwind_Backtrace(add_frame, &walk);
    return walk.next - addresses;
}
