/*
 * Types, as read from DWARF. Qualifiers are dropped, and so are typedefs but for their names.
 *
 * Each DIE gives a type of its own, since two units may mean different things by one name, and
 * pl_type_same() sees through the repeats. Members and targets are read on first use.
 */
#ifndef PLUMBLINE_ENGINE_TYPES_MODEL_TYPE_H
#define PLUMBLINE_ENGINE_TYPES_MODEL_TYPE_H

#include "engine/image/image.h"
#include "engine/plumbline.h"

enum {
    MAX_TYPE_DEPTH = 64, /* what is nested deeper is void */
};

/* A type that claims to be larger is void, which keeps sums of offsets from overflowing. */
#define MAX_TYPE_SIZE (INT64_C(1) << 48)

struct pl_type {
    enum pl_type_kind kind;
    bool is_declaration;
    bool is_anonymous;
    int64_t size;
    uint64_t count; /* of an array's elements; 0 if it has no stated bound */
    struct pl_image *image;
    Dwarf_Die die;

    /* The rest is filled in on first use. */
    const char *name;
    const struct pl_type *target;
    const struct pl_type *definition;
    const void *layout;
    GArray *members;
    bool members_overlap;
    bool has_virtual_bases;
    bool is_being_described, is_cyclic;
};

extern const struct pl_type pl_void_type;

/* None of these returns NULL: what is missing or damaged is void. */
const struct pl_type *pl_type_from(struct pl_image *image, Dwarf_Die *type);
const struct pl_type *pl_type_of(struct pl_image *image, Dwarf_Die *owner);

/* What a pointer points to, an array holds or a function returns. A declaration is replaced by its
 * definition, if the image has just one. */
const struct pl_type *pl_type_target(const struct pl_type *type);

/* A token that is equal for types with one size and the same members, in all handles of an image.
 */
const void *pl_type_layout(const struct pl_type *type);

/* Whether two types of one handle have the same name and layout. */
bool pl_type_same(const struct pl_type *a, const struct pl_type *b);

/* Whether a type is, points to or holds itself without end. If so, it warns, once for an image. */
bool pl_type_is_cyclic(const struct pl_type *type);
void pl_warn_of_cycle(struct pl_image *image);

/* A copy that lives as long as the image. Equal texts share one. */
const char *pl_intern(struct pl_image *image, const char *text);

static inline bool type_is_aggregate(const struct pl_type *type)
{
    return type->kind == PL_TYPE_STRUCT || type->kind == PL_TYPE_UNION;
}

static inline bool type_is_scalar(const struct pl_type *type)
{
    return type->kind >= PL_TYPE_INTEGER && type->kind <= PL_TYPE_POINTER;
}

#endif
