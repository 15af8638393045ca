/* Weighs the things that one address is claimed to be. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_CHOOSE_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_CHOOSE_H

#include "engine/types/inference/resolve.h"

/* The best of the candidates that fit. If none does, the most telling failure, with no type. */
struct referent pl_choose(const struct candidates *candidates, unsigned size);

/* The failure that pl_choose() would report, with its type; NULL if there are no candidates. */
const struct referent *pl_nearest_miss(const struct candidates *candidates);

/* Narrows a to what is true of an address that is either a or b. Fails if nothing is. */
bool pl_meet(struct referent *a, const struct referent *b);

#endif
