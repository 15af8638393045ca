/* The types that a program declares, read through libdw and not by the engine's code. */
#ifndef PLUMBLINE_HARNESS_TRUTH_DECLARED_TYPES_H
#define PLUMBLINE_HARNESS_TRUTH_DECLARED_TYPES_H

#include "harness/truth/debug_units.h"
#include "harness/truth/vtables.h"

enum declared_kind {
    DECLARED_OPAQUE, /* void, a function, or a struct that nothing defines */
    DECLARED_INTEGER,
    DECLARED_FLOAT,
    DECLARED_POINTER,
    DECLARED_ARRAY,
    DECLARED_STRUCT,
    DECLARED_UNION,
};

struct declared_member {
    const char *name; /* NULL for a base class, and for an anonymous struct or union */
    const struct declared_type *type;
    uint64_t offset, size;
    bool is_bit_field;
    bool is_base;
    bool is_virtual; /* a base that lies here only if the class is not itself a base */
    bool is_open;    /* it is, or ends with, an array that may run past the end of the type */
};

/* Without its typedefs and qualifiers. */
struct declared_type {
    enum declared_kind kind;
    const char *name; /* with its scopes, or else that of its typedef; may be NULL */
    const char *keyword;
    uint64_t size;
    uint64_t least_size; /* up to its open array, if it has one */
    bool is_open;
    bool has_virtual_base; /* whose place is not known, so that it is not among the members */
    const struct declared_type *element;
    const struct declared_member *members;
    unsigned member_count;
    unsigned depth;
    Dwarf_Die die;
};

struct declared_types;

struct declared_types *declared_types_new(unsigned word_size);
void declared_types_free(struct declared_types *types);

/* Takes in a file's types, and appends each Dwarf_Die of a variable that may have a fixed place.
 * The units must outlast types, and every file is added before any question is asked. */
void declared_types_add(struct declared_types *types, struct debug_units *units, GArray *variables);

/* Where the virtual tables of every file are to be added. They place the virtual bases. */
struct vtables *declared_vtables(struct declared_types *types);

/* The DW_AT_type of a DIE, and what a pointer points to. Neither gives NULL. */
const struct declared_type *declared_type_of(struct declared_types *types, Dwarf_Die *die);
const struct declared_type *declared_target(struct declared_types *types,
                                            const struct declared_type *pointer);

/* The types that a profiler may mean by a name, whatever its scopes and keywords. */
const GPtrArray *declared_types_named(struct declared_types *types, const char *name);

/* Every struct and union, each name once. */
const GPtrArray *declared_aggregates(struct declared_types *types);

#endif
