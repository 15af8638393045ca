/* Gathers what is claimed of a function's pointers, and passes it from each to the next. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_CLAIMS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_CLAIMS_H

#include "engine/types/inference/analysis.h"

/* Adds a claim on value, to whose offset the claim's is relative. Returns whether it is new. */
bool pl_claim(struct type_analysis *analysis, struct value value, struct claim claim);

/* Claims what a call's arguments and result point to. Returns whether it knew the prototype. */
bool pl_claim_call(struct type_analysis *analysis, const struct effect *call);

/* Draws every conclusion, until there are no more. */
void pl_propagate_claims(struct type_analysis *analysis);

#endif
