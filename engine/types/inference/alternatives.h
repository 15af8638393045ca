/* The members between which an instruction chooses at run time, such as left and right in a tree.
 */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_ALTERNATIVES_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_ALTERNATIVES_H

#include "engine/types/inference/analysis.h"

enum {
    MAX_ALTERNATIVES = 32
};

struct offsets {
    unsigned count;
    int64_t items[MAX_ALTERNATIVES];
};

/* The offsets that an access of that size may have: just one, unless the referent is a choice.
 * Fails if they are not known, or too many. */
bool pl_possible_offsets(const struct referent *referent, unsigned size, struct offsets *offsets);

#endif
