/* Gathers what is claimed of a function's pointers, and passes it from each to the next. */
#ifndef PLUMBLINE_ENGINE_TYPES_CLAIMS_H
#define PLUMBLINE_ENGINE_TYPES_CLAIMS_H

#include "engine/types/analysis.h"

/* Notes that a variable's location comes to value at an instruction. */
void pl_claim_location(struct analysis *analysis, const struct location *location,
                       struct value value, uint32_t instruction);

/* The same for a location in the frame, given what the word there holds. */
void pl_claim_slot(struct analysis *analysis, const struct location *location, struct value word,
                   uint32_t instruction);

/* Adds a claim on value, to whose offset the claim's is relative. Returns whether it is new. */
bool pl_claim(struct analysis *analysis, struct value value, struct claim claim);

/* Claims what a call's arguments and result point to. Returns whether it knew the prototype. */
bool pl_claim_call(struct analysis *analysis, const struct step *call);

/* Draws every conclusion, until there are no more. */
void pl_propagate_claims(struct analysis *analysis);

#endif
