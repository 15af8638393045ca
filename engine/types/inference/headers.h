/* Headers that lie before an array, and that code reaches backwards from its first element. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_HEADERS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_HEADERS_H

#include "engine/types/inference/resolve.h"

/* For an access that fits none of the candidates. Fails unless it is to such a header, and just one
 * struct can be that. */
bool pl_find_header(const struct type_analysis *analysis, const struct effect *effect,
                    const struct candidates *misses, struct referent *header);

#endif
