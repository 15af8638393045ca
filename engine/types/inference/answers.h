/* A function's analysis, turned into the accesses of each of its instructions. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_ANSWERS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_ANSWERS_H

#include "engine/types/inference/resolve.h"

struct instruction_answer {
    uint64_t address;
    struct pl_accesses accesses; /* none if it touches no memory */
    uint8_t size;
    uint8_t previous_size; /* of the instruction that is sure to have run just before, or 0 */
};

struct answers {
    GArray *instructions; /* struct instruction_answer, in order */
    GPtrArray *owned;
    enum pl_type_reason reason; /* why there are no instructions */
};

/* Takes over the function's graph, which may be NULL. */
struct answers *pl_answers_new(struct pl_image *image, const struct function *function,
                               struct flow_graph *graph);
void pl_answers_free(struct answers *answers);

/* Answers for an instruction that needs no analysis: it touches no memory, or pushes or pops. */
bool pl_answer_alone(const struct pl_arch *arch, const struct flow_instruction *instruction,
                     struct pl_access *access);

/* What a load or a store touches, pseudo-types included. considered gets the candidates, or the
 * containers. */
struct referent pl_answer_access(struct type_analysis *analysis, const struct effect *effect,
                                 struct candidates *considered);

#endif
