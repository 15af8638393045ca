/* What lies where within a declared type. */
#ifndef PLUMBLINE_HARNESS_TRUTH_LAYOUT_H
#define PLUMBLINE_HARNESS_TRUTH_LAYOUT_H

#include "harness/truth/declared_types.h"

/* Some bytes of one object. */
struct extent {
    const struct declared_type *type;
    uint64_t offset, size;
    bool is_base; /* of another class, so that its virtual bases are elsewhere */
};

bool is_aggregate(const struct declared_type *type);
bool is_byte(const struct declared_type *type);
const struct declared_type *without_arrays(const struct declared_type *type);

/* Aggregates are told apart by name and size, and scalars by kind and size. */
bool same_type(const struct declared_type *a, const struct declared_type *b);

/* Steps through the members or elements that the bytes overlap. Start with a zeroed one. */
struct parts {
    unsigned index;
    const struct declared_member *member; /* NULL for an element */
    uint64_t start;                       /* where the part starts in the whole */
    struct extent extent;                 /* the bytes as they fall in the part */
};

bool next_part(const struct extent *whole, struct parts *parts);

/* Whether the type is part, or has one that starts at offset. */
bool holds_at(const struct declared_type *type, uint64_t offset, const struct declared_type *part);

/* Whether the type starts with all of header's members, by their names, as C's idiom has it. */
bool starts_like(const struct declared_type *type, const struct declared_type *header);

/* The scalar that starts at a byte, unless there is none or the arms of a union differ on it. */
const struct declared_type *scalar_at(const struct extent *byte);

/* Whether any kind of object may lie in the bytes: they are in an array of bytes or an opaque part,
 * or they may belong to a virtual base whose place is not known. */
bool is_raw_storage(const struct extent *extent);

/* Such as "struct task +0x18 (run.next)"; a new string. */
char *describe_extent(const struct extent *extent);

#endif
