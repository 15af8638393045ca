/* Which structs could be around a type, given the accesses that reach out of it. */
#ifndef PLUMBLINE_ENGINE_TYPES_EMBEDDERS_H
#define PLUMBLINE_ENGINE_TYPES_EMBEDDERS_H

#include "engine/types/resolve.h"

enum {
    MAX_WITNESSES = 64
};

/* An access that a container must have room for. */
struct witness {
    int64_t offset; /* from the inner type */
    uint32_t size;
    uint32_t loads_pointer;
};

/* The first witness is the access that is asked about. There is no padding: questions are compared
 * as bytes. */
struct embedder_question {
    const struct pl_type *inner; /* a canonical one */
    uint64_t count;
    struct witness witnesses[MAX_WITNESSES];
};

/* Each of these sets found to the types that fit best, at the offset of the first witness. */
void pl_embedders_among(const struct embedder_question *question, const GPtrArray *structs,
                        struct candidates *found);
void pl_embedders_in_unit(const struct embedder_question *question, Dwarf_Die *unit,
                          struct candidates *found);

#endif
