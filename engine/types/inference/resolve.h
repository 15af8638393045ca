/* From an address, as the analysis knows it, to the type that is there. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_RESOLVE_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_RESOLVE_H

#include "engine/types/inference/analysis.h"

enum {
    MAX_CANDIDATES = 48
};

/* Everything that was weighed for an access. Those that did not fit have a reason. */
struct candidates {
    unsigned count;
    struct referent items[MAX_CANDIDATES];
};

/* What a load or a store touches. considered may be NULL. */
struct referent pl_resolve_access(struct type_analysis *analysis, const struct effect *effect,
                                  struct candidates *considered);

/* What an access of that size, or 0, would find at a value when the instruction at runs. */
struct referent pl_resolve_value(struct type_analysis *analysis, struct value value, uint32_t at,
                                 unsigned size, struct candidates *considered);

/* The same for one of the inputs of a join, plus offset, as it comes into the join. */
struct referent pl_resolve_input(struct type_analysis *analysis, uint32_t join, uint32_t input,
                                 int64_t offset, unsigned size);

/* The type of the function that an indirect call goes to, or NULL. */
const struct pl_type *pl_resolve_function(struct type_analysis *analysis,
                                          const struct effect *call);

/* What an origin points to, if all the claims on it agree. */
struct referent pl_agreed_claim(struct type_analysis *analysis, uint32_t origin);

/* Whether every path to the second instruction passes the first, or they are one. */
bool pl_runs_before(const struct type_analysis *analysis, uint32_t first, uint32_t second);

#endif
