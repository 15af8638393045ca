/* The chain of functions at one address, held against what the debug info says of it. */
#ifndef PLUMBLINE_HARNESS_JUDGE_INLINE_CHAIN_H
#define PLUMBLINE_HARNESS_JUDGE_INLINE_CHAIN_H

#include "harness/truth/true_names.h"

#include <jansson.h>

struct chain_subject {
    TrueNames *names;
    struct true_place place;
    const struct source_place *source; /* it has frames, and is not ambiguous */
};

/* Each returns what is wrong with a profiler's array of frames, the real one last, or NULL. The
 * second is for a profiler that gives no inlined frames: its line may be any function's. */
const char *chain_problem(const struct chain_subject *subject, const json_t *frames);
const char *flat_problem(const struct chain_subject *subject, const json_t *frames);

/* The functions that a frame had entered when it made a call, outermost first. */
struct entered {
    bool calls_hook; /* for the last of them, so the call may be counted to its caller */
    unsigned count;
    struct true_place functions[];
};

/* Whether the two can be compared at all. */
bool entered_is_usable(const struct chain_subject *subject, const struct entered *entered);

/* instrumented is the set of the symbols that are known to call the hooks even when inlined. */
bool source_agrees_with_entered(const struct chain_subject *subject, const struct entered *entered,
                                GHashTable *instrumented);
bool frames_agree_with_entered(const struct chain_subject *subject, const json_t *frames,
                               const struct entered *entered);

/* Each is a new string with a line for each function, innermost first. */
char *describe_source_chain(const struct source_place *source);
char *describe_given_chain(const json_t *frames);
char *describe_entered_chain(const struct entered *entered);

#endif
