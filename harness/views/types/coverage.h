/* How many samples or instructions got a type, how, and why the rest did not. */
#ifndef PLUMBLINE_HARNESS_VIEWS_TYPES_COVERAGE_H
#define PLUMBLINE_HARNESS_VIEWS_TYPES_COVERAGE_H

#include "engine/plumbline.h"

struct coverage {
    uint64_t total, typed;
    /* Of those whose access is known not to be based on the stack or frame pointer. */
    uint64_t non_stack, non_stack_typed;
    uint64_t sources[PL_SOURCE_COUNT];
    uint64_t reasons[PL_REASON_COUNT];
    bool is_corrected; /* for skid */
};

void coverage_add(struct coverage *coverage, const struct pl_access *access, uint64_t count);

/* unit is what was counted, such as "samples". */
void print_coverage(const struct coverage *coverage, const char *unit, bool as_json);

#endif
