/* Which structs could be around a type, given the accesses that reach out of it. */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_EMBEDDERS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_EMBEDDERS_H

#include "engine/types/inference/resolve.h"

enum {
    MAX_CONSTRAINTS = 64
};

/* An access that a container must have room for. */
struct access_constraint {
    int64_t offset; /* from the inner type */
    uint32_t size;
    uint32_t loads_pointer;
};

/* The first constraint is the access that is asked about. There is no padding: queries are compared
 * as bytes. */
struct embedder_query {
    const struct pl_type *inner;
    uint64_t count;
    struct access_constraint constraints[MAX_CONSTRAINTS];
};

/* Each of these sets found to the types that fit best, at the offset of the first constraint. */
void pl_embedders_among(const struct embedder_query *query, const GPtrArray *structs,
                        struct candidates *found);
void pl_embedders_in_unit(const struct embedder_query *query, Dwarf_Die *unit,
                          struct candidates *found);

#endif
