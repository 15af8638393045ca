/* Questions about what lies where in a type. */
#ifndef PLUMBLINE_ENGINE_TYPES_MODEL_LAYOUT_H
#define PLUMBLINE_ENGINE_TYPES_MODEL_LAYOUT_H

#include "engine/types/model/type.h"

/* The innermost thing that holds a byte: a scalar, unless the byte is padding. */
struct leaf {
    const struct pl_type *type;
    const struct pl_type *parent; /* the struct or union that it is a member of, or NULL */
    int64_t offset, size;         /* within the outer type */
    bool is_padding;
    bool is_bit_field;
    bool in_array;
    bool has_alternatives; /* another arm of a union, or another bit field, fits as well */
    bool is_ambiguous;     /* and it is of another type */
    unsigned depth;
    unsigned common_depth;             /* how many of the names all the alternatives share */
    const char *names[MAX_TYPE_DEPTH]; /* of the members on the way to it */
};

/* Of a union's arms it takes the first that best suits an access of that size. */
void pl_type_leaf(const struct pl_type *type, int64_t offset, unsigned size, struct leaf *leaf);

/* Calls visit for that leaf and for each of its alternatives. */
typedef void leaf_visitor(void *data, const struct leaf *leaf);
void pl_type_visit_leaves(const struct pl_type *type, int64_t offset, unsigned size,
                          leaf_visitor *visit, void *data);

/* Whether an access is of a whole scalar, or of a bit field's storage. */
bool pl_leaf_matches(const struct leaf *leaf, int64_t offset, unsigned size);

/* The same, of the leaf that lies at that offset. */
bool pl_type_has_leaf(const struct pl_type *type, int64_t offset, unsigned size);

/* Whether the offset is within the type, or within a flexible array at its end. */
bool pl_type_holds(const struct pl_type *type, int64_t offset);

/* Whether inner, or a scalar like it, starts at that offset of outer. A type embeds itself. */
bool pl_type_embeds(const struct pl_type *outer, int64_t offset, const struct pl_type *inner);

/* Appends to an array of int64_t each offset at which outer has a member of type inner. */
void pl_type_embeddings(const struct pl_type *outer, const struct pl_type *inner, GArray *offsets);

enum {
    MAX_ENCLOSURES = 24
};

struct enclosures {
    unsigned count;
    struct {
        const struct pl_type *type;
        int64_t offset; /* of the byte within it */
    } items[MAX_ENCLOSURES];
};

/* The structs and unions around a byte of a type, from the type itself inwards. */
void pl_type_enclosures(const struct pl_type *type, int64_t offset, struct enclosures *enclosures);

/* Moves to the member or element that holds the offset. Fails unless there is just one. */
bool pl_type_descend(const struct pl_type **type, int64_t *offset);

/* For an offset to which some multiple of stride is added: finds the array that this walks, and
 * moves the offset to its first element, in every dimension. A stride of 0
 * finds the outermost. Fails if there is none. */
bool pl_type_fold_index(const struct pl_type *type, int64_t *offset, uint64_t stride);

/* Whether it is the node of an intrusive list or tree: nothing but words, some pointing to its
 * like. */
bool pl_type_is_link(const struct pl_type *type);

/* offset modulo size, never negative. */
static inline int64_t wrap_offset(int64_t offset, int64_t size)
{
    return size > 0 ? (offset % size + size) % size : offset;
}

#endif
