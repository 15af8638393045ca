/* What a function's callers know of the list or tree node that they pass to it. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_CALLERS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_CALLERS_H

#include "engine/types/inference/analysis.h"

/* Claims a container for each parameter that points to a node, if every call is known and all pass
 * a node in the same container. Returns whether there were any. */
bool pl_claim_from_callers(struct type_analysis *analysis);

#endif
