/*
 * Builds a fixture for one cell, in a cache that several runs may share.
 *
 * A build's folder is named after its commands. It counts as built while its manifest, which is
 * written last, matches every file that went into it.
 */
#ifndef PLUMBLINE_HARNESS_CHECK_BUILD_H
#define PLUMBLINE_HARNESS_CHECK_BUILD_H

#include "harness/check/plan.h"

struct build {
    char *folder;
    char *program;
    char *log; /* what the last command printed */
    int lock;  /* keeps others from building there anew */
};

/* The plan must be ready. The build is to be released whether or not this succeeds. */
bool build_fixture(const struct plan *plan, const char *cache, struct build *build,
                   struct pl_error *error);
void build_release(struct build *build);

#endif
