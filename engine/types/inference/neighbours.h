/* What the candidates for one address show of each other: which are in arrays, and which are not.
 */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_NEIGHBOURS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_NEIGHBOURS_H

#include "engine/types/inference/resolve.h"

/* base is the origin of the address, and size that of the access or 0. */
void pl_compare_neighbours(const struct type_analysis *analysis, uint32_t base, unsigned size,
                           struct candidates *found);

#endif
