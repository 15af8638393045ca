/* Finds the calls to a function, where that can be done at little cost. */
#ifndef PLUMBLINE_ENGINE_TYPES_VALUES_CALL_SITES_H
#define PLUMBLINE_ENGINE_TYPES_VALUES_CALL_SITES_H

#include "engine/types/values/dataflow.h"

/* The entries (uint64_t) of the functions that call this one. NULL if there are none, or may be
 * others: its address is taken or exported, or too much code could call it. The array lives as long
 * as the image. */
const GArray *pl_all_callers(const struct dataflow *dataflow);

/* The entries of the functions of its unit that the debug info says call it, or NULL. These are
 * quick to find, but need not be all. A unit that is not optimized notes no calls, and gets the
 * answer of pl_all_callers(). */
const GArray *pl_noted_callers(const struct dataflow *dataflow);

#endif
