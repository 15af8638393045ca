/* Where the truth allows more than one stack, picks the one that a profiler is to be held to. */
#ifndef PLUMBLINE_HARNESS_JUDGE_DEFENSIBLE_H
#define PLUMBLINE_HARNESS_JUDGE_DEFENSIBLE_H

#include "harness/judge/stacks.h"

/* Takes out of the case's truth the optional frames that the profiler left out, and ends it at a
 * switch of stacks if the profiler did. The frames are then kept in room, an array of struct
 * true_frame. Returns whether anything changed. */
bool choose_defensible_stack(struct stack_case *stack, GArray *room);

#endif
