/*
 * Thunks against speculation. A retpoline calls a few bytes ahead, puts its target in place of the
 * return address, and returns. gcc's tables are off by a word in such code. gcc may also put a
 * thunk in the body of the function that calls it, under a table that knows nothing of the call.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_THUNKS_H
#define PLUMBLINE_ENGINE_UNWIND_THUNKS_H

#include "engine/unwind/site.h"

/* Fails unless the site is one at which the table is to be doubted. */
bool pl_thunk_rule(const struct site *site, struct rule *rule);

#endif
