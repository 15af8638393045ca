/* Names the members that a load or a store touches, once its type and offset are known. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_MEMBERS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_MEMBERS_H

#include "engine/types/inference/alternatives.h"

/* Sets the type, offset, member, size and alternatives of an access that starts at one of the
 * offsets. What it allocates goes in owned. Returns how many bytes on the next member starts. */
int64_t pl_describe_member(struct pl_access *access, const struct pl_type *type,
                           const struct offsets *offsets, unsigned size, GPtrArray *owned);

#endif
