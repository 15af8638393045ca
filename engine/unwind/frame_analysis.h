/* The data-flow analysis of one function's frame. */
#ifndef PLUMBLINE_ENGINE_UNWIND_FRAME_ANALYSIS_H
#define PLUMBLINE_ENGINE_UNWIND_FRAME_ANALYSIS_H

#include "engine/flow/graph.h"
#include "engine/unwind/tracker.h"

struct frame_analysis;

/* pushed is how much more than a call's own bytes the stack holds at the entry. Never NULL. */
struct frame_analysis *pl_frame_analysis_new(struct pl_image *image,
                                             const struct function *function, int32_t pushed);
void pl_frame_analysis_free(struct frame_analysis *analysis);

/* About how much memory it takes. */
size_t pl_frame_analysis_size(const struct frame_analysis *analysis);

/* The state before the instruction at address, or with after_call, after the call that covers it.
 * Fails if the entry does not lead there. */
bool pl_frame_analysis_state(const struct frame_analysis *analysis, uint64_t address,
                             bool after_call, struct frame_tracker *state);

/* Fails if the frame or the return address is lost in that state. */
bool pl_rule_from_state(const struct frame_tracker *state, struct rule *rule);

/* Succeeds only if the return address is lost, and the frame is not. */
bool pl_rule_without_return(const struct frame_tracker *state, struct rule *rule);

#endif
