/* Whether an access can be to what a pointer is claimed to point to, and where in it. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_FIT_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_FIT_H

#include "engine/types/inference/analysis.h"

/* Turns the candidate's offset into one within a type that is no array, or gives it a reason.
 * size is that of the access, or 0 if it is not known. */
void pl_fit_candidate(struct referent *candidate, unsigned size);

#endif
