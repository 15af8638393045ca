/* The recordings of one cell. Checks that would record alike share one. */
#ifndef PLUMBLINE_HARNESS_CHECK_TAKE_H
#define PLUMBLINE_HARNESS_CHECK_TAKE_H

#include "harness/check/fixture.h"

struct take {
    char *recording;
    char *truth;
    char *log;
    char *failure; /* NULL if it was made, and the program ended as the fixture says it should */
};

struct takes;

/* The arguments must outlast the result. With no program, the recordings are already in folder. */
struct takes *takes_new(const struct fixture *fixture, const struct target *target,
                        const char *program, const char *folder);
void takes_free(struct takes *takes);

/* agent is NULL, or the library that calls an unwinder inside the program. */
const struct take *takes_get(struct takes *takes, const struct check *check, const char *agent,
                             unsigned agent_timeout);

#endif
