/* The stacks that no thread is running on, which any thread may resume. All of it is used with the
 * channel's lock held. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_PARKING_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_PARKING_H

#include "harness/recorder/plugin/stack.h"

enum {
    MAX_NESTED_STACKS = 8
};

/* Takes over a reference. Parked stacks whose memory this one has since used are displaced. */
void parking_add(struct stack *stack);

/* Gives the reference back. */
void parking_remove(struct stack *stack);

/* The memory is gone, with the stacks that were in it. */
void parking_forget(struct range range);

/* Finds the stacks whose frames are around sp, the innermost first, and returns how many. */
unsigned parking_around(uint64_t sp, struct stack *found[MAX_NESTED_STACKS]);

/* The last stacks whose memory was used again, the latest last. They are not around any address,
 * but they still wait, as they may have been copied elsewhere first. */
const GQueue *parking_displaced(void);

/* The stacks whose last call returns to address, the latest first. NULL if there never was one. */
const GQueue *parking_waiting_at(uint64_t address);

#endif
