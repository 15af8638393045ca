/* A function's analysis, turned into the accesses of each of its instructions. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_ANSWERS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_ANSWERS_H

#include "engine/types/inference/resolve.h"

struct instruction_answer {
    uint64_t address;
    struct pl_accesses accesses; /* none if it touches no memory */
    uint8_t size;
    uint8_t previous_size; /* of the instruction that is sure to have run just before, or 0 */
    bool is_wanted;
};

struct answers {
    GArray *instructions; /* struct instruction_answer, in order */
    GPtrArray *owned;
    enum pl_type_reason reason; /* why there are no instructions */
};

struct answers *pl_answers_new(struct pl_image *image, const struct function *function);
void pl_answers_free(struct answers *answers);

/* The instruction that covers an address, or NULL. */
struct instruction_answer *pl_answer_at(const struct answers *answers, uint64_t address);

/* What an instruction accesses, or else why there is nothing. answer may be NULL. */
const struct pl_accesses *pl_answer_accesses(const struct answers *answers,
                                             const struct instruction_answer *answer);

/* A list whose one item has no type, for a reason that needs no analysis. */
const struct pl_accesses *pl_no_accesses(enum pl_type_reason reason);

struct sample_answer {
    uint64_t entry; /* of its function */
    uint64_t address;
    struct pl_accesses accesses;
};

/* Sets the accesses of some samples of one function, and does only the work that they need. What
 * they point to is added to owned. */
void pl_answer_samples(struct pl_image *image, struct sample_answer *samples, size_t count,
                       bool skid, GPtrArray *owned);

/* Answers for an instruction that needs no analysis: it touches no memory, or pushes or pops. */
bool pl_answer_alone(const struct pl_arch *arch, const struct flow_instruction *instruction,
                     struct pl_access *access);

/* What a load or a store touches, pseudo-types included. considered gets the candidates, or the
 * containers. */
struct referent pl_answer_access(struct type_analysis *analysis, const struct effect *effect,
                                 struct candidates *considered);

#endif
