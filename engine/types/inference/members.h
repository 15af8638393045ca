/* Names the members that a load or a store touches, once its type and offset are known. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_MEMBERS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_MEMBERS_H

#include "engine/types/inference/alternatives.h"

/* Sets the type, offset, member, size and alternatives of an access that starts at one of the
 * offsets. What it allocates goes in owned. Returns how many bytes on the next member starts. */
int64_t pl_describe_member(struct pl_access *access, const struct pl_type *type,
                           const struct offsets *offsets, unsigned size, GPtrArray *owned);

/* For an access to a pointer that is a member of one type or another, depending on the way by which
 * its address came: sets its alternatives, if they are all known. */
void pl_describe_holders(struct pl_access *access, struct type_analysis *analysis,
                         const struct effect *effect, GPtrArray *owned);

#endif
