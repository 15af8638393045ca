/* Tells p[1].x from a member of something around *p, and from data that follows a header. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_ELEMENTS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_ELEMENTS_H

#include "engine/types/inference/resolve.h"

/* Takes note of an access whose type is known, in case it shows an array. */
void pl_note_elements(struct type_analysis *analysis, const struct effect *effect,
                      const struct referent *referent);

/* Whether the function adds an index to the pointer of that name, and never moves it. */
bool pl_is_start_of_array(const struct type_analysis *analysis, const struct referent *pointee);

/* Whether an access that misses a struct is to another element of an array of them. containers are
 * those that fit otherwise, which may be the types of variables in scope. */
bool pl_is_other_element(const struct type_analysis *analysis, const struct effect *effect,
                         const struct referent *miss, const struct candidates *containers,
                         bool are_in_scope);

#endif
