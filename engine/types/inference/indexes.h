/* Which of a struct's arrays an index is into, once a compiler has folded constants into it. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_INDEXES_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_INDEXES_H

#include "engine/types/inference/analysis.h"

/* Moves the offset to the first element of that array. Fails if there is none. size is that of the
 * access, or 0. */
bool pl_fit_inner_array(struct referent *candidate, unsigned size);

#endif
