/* Answers many samples of one image, on several threads. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_BATCHES_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_BATCHES_H

#include "engine/types/inference/answers.h"

/* samples is an array of struct sample_answer, which gets sorted. What the answers point to is
 * added to owned. Their types may be those of other handles, which last as long as image. */
void pl_answer_in_batches(struct pl_image *image, GArray *samples, bool skid, GPtrArray *owned);

#endif
