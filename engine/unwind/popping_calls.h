/*
 * Where arguments go on the stack, a function that returns a struct pops the pointer to it. If the
 * callee is behind a pointer or in another file, only its caller's code shows that.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_POPPING_CALLS_H
#define PLUMBLINE_ENGINE_UNWIND_POPPING_CALLS_H

#include "engine/unwind/tracker.h"

/* The set of a graph's instructions that call such a function, or NULL if it is empty. */
GHashTable *pl_find_popping_calls(const struct flow_graph *graph,
                                  const struct frame_tracker *at_entry);

/* pl_tracker_run(), with the help of that set. */
void pl_run_with_popping(struct frame_tracker *tracker, const struct flow_instruction *instruction,
                         bool taken, GHashTable *popping);

#endif
