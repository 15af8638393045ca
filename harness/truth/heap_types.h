/* The type of the blocks in a group, from the declared pointers that were seen to point into them.
 * Where those disagree, or leave room for doubt, the blocks have none. */
#ifndef PLUMBLINE_HARNESS_TRUTH_HEAP_TYPES_H
#define PLUMBLINE_HARNESS_TRUTH_HEAP_TYPES_H

#include "harness/truth/facts.h"
#include "harness/truth/layout.h"

/* A pointer to type pointed so far into a block. */
struct pointed {
    const struct declared_type *type;
    uint64_t offset;
};

/* An instruction of the program's own touched these bytes of a block. */
struct touched {
    uint64_t pc, offset, size;
};

/* One object, or an array of them. */
struct stretch {
    const struct declared_type *type;
    uint64_t offset, size;
};

struct group {
    struct blocks_fact about;
    GArray *pointed, *touched;
    GArray *stretches; /* in order; what none of them covers has no known type */
};

struct group *group_new(const struct blocks_fact *about);
void group_free(struct group *group);

/* Works out the stretches anew. Returns whether they are as before. */
bool group_settle(struct group *group, struct declared_types *types);

#endif
