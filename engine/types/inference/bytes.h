/* C lets a function read any object as bytes, as a hash function does. Those are not of type char.
 */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_BYTES_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_BYTES_H

#include "engine/types/inference/resolve.h"

/* Whether a byte that is read at an address may be part of anything: the pointer is a parameter
 * that is declared as void *, or for which a caller passes something other than bytes. */
bool pl_is_byte_of_anything(struct type_analysis *analysis, struct value address, uint32_t at,
                            const struct referent *referent);

#endif
