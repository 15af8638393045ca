/* A process's address space at one moment. */
#ifndef PLUMBLINE_ENGINE_SPACE_H
#define PLUMBLINE_ENGINE_SPACE_H

#include "engine/recording/dso.h"

struct mapping {
    uint64_t start, end;
    uint64_t offset;
    struct dso *dso;
    bool executable;
};

struct space {
    GTree *mappings; /* of struct mapping, disjoint, by address */
    /* Never 0, and new whenever an address comes to mean something else. Two spaces with the same
     * version have the same code in them. */
    uint64_t version;
};

/* A copy of parent, or an empty space if that is NULL. */
struct space *pl_space_new(const struct space *parent);
void pl_space_free(struct space *space);

/* Replaces whatever was in its range. */
void pl_space_map(struct space *space, struct mapping mapping);

/* Fills in a frame but for its via. Returns whether the address is in executable memory. */
bool pl_space_locate(struct space *space, uint64_t address, bool is_return_address,
                     struct pl_frame *frame);

#endif
