/* What a function's callers know of the list or tree node that they pass to it. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_CALLERS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_CALLERS_H

#include "engine/types/inference/analysis.h"

/* Claims a container for each parameter that points to a node, if every call is known and all pass
 * a node in the same container. Returns whether there were any. */
bool pl_claim_from_callers(struct type_analysis *analysis);

enum {
    MAX_CALLER_DEPTH = 2 /* the callers' own callers are asked too, but not theirs */
};

struct parameter {
    uint32_t origin;
    unsigned argument; /* as passed_value() counts */
};

/* Lists up to limit parameters that are used as addresses and pass a test. Returns how many. */
typedef bool origin_test(const struct type_analysis *analysis, uint32_t origin);
unsigned pl_find_parameters(const struct type_analysis *analysis, origin_test *test,
                            struct parameter *parameters, unsigned limit);

/* Analyses the function at entry, and visits its calls of callee. Returns whether it has any. */
typedef void call_visitor(struct type_analysis *caller, const struct effect *call, void *data);
bool pl_visit_calls(const struct type_analysis *callee, uint64_t entry, call_visitor *visit,
                    void *data);

#endif
