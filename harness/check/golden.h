/*
 * Golden files. The golden of a check is golden/CHECK.txt; a file whose name adds an architecture,
 * a compiler or flags (golden/CHECK.arm.gcc.O2.txt) overrides it for those cells.
 */
#ifndef PLUMBLINE_HARNESS_CHECK_GOLDEN_H
#define PLUMBLINE_HARNESS_CHECK_GOLDEN_H

#include "harness/check/fixture.h"

/* A cell's answer to a check. */
struct wording {
    const struct fixture *fixture;
    const struct check *check;
    const struct target *target;
    const char *text;
    const char *reworded; /* see struct verdict; only compared if it is loose */
    bool loose;           /* it is another profiler's, which may spell names in its own way */
    unsigned lacking;     /* the details that the profiler does not give */
};

/* Fails if golden/ holds a file that no check of the fixture would read, and suggests its name. */
bool golden_check_names(const struct fixture *fixture, struct pl_error *error);

/* Fails or skips the verdict unless the golden accepts the wording. */
void golden_compare(const struct wording *wording, struct verdict *verdict);

/*
 * Makes the goldens accept all the wordings, which are of one check, with as few files as it can.
 * A golden that already accepts its cells is left as it is. Adds the paths written to written.
 */
bool golden_update(const struct wording *wordings, unsigned count, GPtrArray *written,
                   struct pl_error *error);

#endif
