/* The commands that build a fixture for one cell. */
#ifndef PLUMBLINE_HARNESS_CHECK_PLAN_H
#define PLUMBLINE_HARNESS_CHECK_PLAN_H

#include "harness/check/fixture.h"

#define PROGRAM_FILE "program"

struct plan {
    const struct fixture *fixture;
    const struct target *target;
    GPtrArray *commands; /* GStrv, to run in the build's folder */
    GStrv environment;
    GPtrArray *inputs; /* files that it reads, besides those in the rules */
    unsigned rules;    /* the compilers write what they read as make rules: 1.d, 2.d and so on */
    enum readiness readiness;
    struct pl_error lack; /* why it is not ready */
};

void plan_make(struct plan *plan, const struct fixture *fixture, const struct target *target);
void plan_clear(struct plan *plan);

#endif
