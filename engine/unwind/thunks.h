/*
 * Thunks against speculation. A retpoline calls a few bytes ahead, puts its target in place of the
 * return address, and returns. gcc's tables are off by a word in such code. gcc may also put a
 * thunk in the body of the function that calls it, under a table that knows nothing of the call.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_THUNKS_H
#define PLUMBLINE_ENGINE_UNWIND_THUNKS_H

#include "engine/unwind/site.h"

/* For the instruction before a return: whether it makes that a jump through a pointer. */
static inline bool replaces_return_address(const struct pl_arch *arch, const struct pl_op *ops,
                                           unsigned count)
{
    return !arch->link && count == 1 && ops->kind == PL_OP_STORE && ops->memory.base == arch->sp &&
           !ops->memory.displacement;
}

/* Fails unless the site is one at which the table is to be doubted. */
bool pl_thunk_rule(const struct site *site, struct rule *rule);

#endif
