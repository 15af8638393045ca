/*
 * container_of that has left no variable behind: an access beyond the type that a pointer is known
 * to point to, and so to something that embeds that type.
 */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_CONTAINER_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_CONTAINER_H

#include "engine/types/inference/resolve.h"

/* Replaces the candidates of an access that none of them fits by the containers that would. */
void pl_find_containers(struct type_analysis *analysis, const struct effect *effect,
                        struct candidates *candidates);

/* Claims a container wherever just one fits. Returns whether there were any. */
bool pl_claim_containers(struct type_analysis *analysis);

#endif
