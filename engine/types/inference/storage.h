/* The variables that lie at addresses which are known outright: in the frame, or in the image. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_STORAGE_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_STORAGE_H

#include "engine/types/inference/analysis.h"

/* The variable at an address whose origin is a fixed one or an import. Without one, the result has
 * a reason, or nothing at all if the address is a mere number. */
struct referent pl_find_storage(struct type_analysis *analysis, struct series address,
                                unsigned size, uint32_t instruction);

#endif
