/* A recording's true stacks, held so that a profile's can be tried against them by address or by
 * name. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_PROFILE_TRUE_STACKS_H
#define PLUMBLINE_HARNESS_PROFILERS_PROFILE_TRUE_STACKS_H

#include "harness/profilers/profile/profile.h"
#include "harness/truth/truth.h"

struct true_sample {
    uint64_t time;
    int32_t tid;
    enum truth_extent extent;
    unsigned depth;
    const struct stack_spot **spots;
};

typedef struct true_stacks TrueStacks;

/* The profile must outlast the result. */
struct true_stacks *true_stacks_read(const char *truth, const struct peer_profile *profile,
                                     struct pl_error *error);
void true_stacks_free(struct true_stacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrueStacks, true_stacks_free)

/* Every struct true_sample, in order of time. */
const GArray *true_samples(const struct true_stacks *stacks);

/* A new array of the indexes (unsigned) of the samples at whose instruction a stack may start. */
GArray *candidate_samples(struct true_stacks *stacks, const struct profile_stack *stack);

struct fit {
    enum {
        FIT_WRONG,
        FIT_PARTIAL, /* it ends early, or the truth does */
        FIT_EXACT,
    } grade;
    unsigned agreed; /* true frames */
};

struct fit fit_of(struct true_stacks *stacks, const struct profile_stack *stack, unsigned sample);

/* The line of `script --json` that says that the sample has the stack. */
json_t *line_for(struct true_stacks *stacks, const struct profile_stack *stack, unsigned sample);

#endif
