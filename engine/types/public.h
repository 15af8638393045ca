/* Data types: which type and member an instruction touches. Results live as long as their image. */
#ifndef PLUMBLINE_ENGINE_TYPES_PUBLIC_H
#define PLUMBLINE_ENGINE_TYPES_PUBLIC_H

#include "engine/plumbline.h"

#pragma GCC visibility push(default)

/* Types. Within an image, one that many units repeat has one handle. */

struct pl_type;

enum pl_type_kind {
    PL_TYPE_VOID,
    PL_TYPE_FUNCTION,
    PL_TYPE_PSEUDO, /* (stack operation), (stack canary) and the like; its size is 0 */
    PL_TYPE_INTEGER,
    PL_TYPE_FLOAT,
    PL_TYPE_POINTER,
    PL_TYPE_ARRAY,
    PL_TYPE_STRUCT, /* or a class */
    PL_TYPE_UNION,
};

struct pl_member {
    const char *name; /* NULL for an anonymous member or a base class */
    const struct pl_type *type;
    uint64_t offset, size; /* of a bit field: the bytes that hold its bits */
    unsigned bits;         /* 0 unless it is a bit field */
};

/* Without qualifiers: "struct TAG", or else the typedef. */
const char *pl_type_name(const struct pl_type *type);
uint64_t pl_type_size(const struct pl_type *type);
enum pl_type_kind pl_type_kind(const struct pl_type *type);
const char *pl_type_kind_name(enum pl_type_kind kind);

/* In order of offset; NULL past the last. */
const struct pl_member *pl_type_member(const struct pl_type *type, size_t index);

/* What an array holds, or NULL. */
const struct pl_type *pl_type_element(const struct pl_type *type);

/* Accesses */

/* What a type was learnt from. */
enum pl_type_source {
    PL_SOURCE_NONE,
    PL_SOURCE_VARIABLE,  /* a variable points to it */
    PL_SOURCE_LOCAL,     /* it is a variable on the stack */
    PL_SOURCE_GLOBAL,    /* it is a variable at a fixed address */
    PL_SOURCE_THREAD,    /* it is a thread-local variable */
    PL_SOURCE_PER_CPU,   /* it is a per-cpu variable */
    PL_SOURCE_MEMBER,    /* the pointer was loaded from, or stored to, something of known type */
    PL_SOURCE_RESULT,    /* a function returns the pointer */
    PL_SOURCE_ARGUMENT,  /* a function takes the pointer */
    PL_SOURCE_CONTAINER, /* it is the one type that embeds what the pointer is known to point to */
    PL_SOURCE_CODE,      /* the instructions alone: a pseudo-type */
    PL_SOURCE_COUNT,
};

/* Why a type is not known. */
enum pl_type_reason {
    PL_REASON_NONE,
    PL_REASON_NO_IMAGE,
    PL_REASON_NO_ARCHITECTURE,
    PL_REASON_NO_SYMBOL,
    PL_REASON_NO_INSTRUCTION,
    PL_REASON_TOO_LARGE,
    PL_REASON_NO_MEMORY_OPERAND,
    PL_REASON_NO_DEBUG_INFO,
    PL_REASON_NO_VARIABLE,
    PL_REASON_NO_LOCAL,
    PL_REASON_NO_GLOBAL,
    PL_REASON_COMPILER_DATA,
    PL_REASON_VOID_POINTER,
    PL_REASON_INCOMPLETE_TYPE,
    PL_REASON_CYCLIC_TYPE,
    PL_REASON_BEYOND_TYPE,
    PL_REASON_VARIABLE_OFFSET,
    PL_REASON_CONFLICT,
    PL_REASON_SEVERAL_CONTAINERS,
    PL_REASON_COUNT,
};

const char *pl_type_source_name(enum pl_type_source source);
const char *pl_type_reason_name(enum pl_type_reason reason);

struct pl_access {
    /* The outermost type known to hold what is touched; never an array. If NULL, reason says why.
     */
    const struct pl_type *type;
    uint64_t offset;    /* an index known only at run time counts as element 0 */
    const char *member; /* such as "run.next", without subscripts; NULL if there is none */
    uint64_t size;      /* of the member, or else of the access */
    enum pl_type_source source;
    enum pl_type_reason reason;
    bool loads, stores;
    bool on_stack;
    /* With PL_REASON_SEVERAL_CONTAINERS: what it would be in each. */
    size_t candidate_count;
    const struct pl_access *candidates;
};

struct pl_accesses {
    size_t count; /* at least 1, even where no memory is touched */
    /* The first stands for the instruction: the lowest of several members, or a copy's source. */
    const struct pl_access *items;
};

/* Never NULL. The first call for a function analyses all of it, and later ones are look-ups. The
 * image may be NULL, as a frame's may. */
const struct pl_accesses *pl_image_accesses(struct pl_image *image, uint64_t address);

/* The instruction that is sure to have run just before the one at address, or else address. */
uint64_t pl_image_skid(struct pl_image *image, uint64_t address);

/* The steps to the answer of pl_image_accesses(), as lines of text; to be freed. */
char *pl_image_explain_accesses(struct pl_image *image, uint64_t address);

/* Calls visit for each instruction that touches memory, in every function that has a symbol. The
 * accesses last only until it returns. */
typedef void pl_access_visitor(void *data, uint64_t address, const struct pl_accesses *accesses);
void pl_image_visit_accesses(struct pl_image *image, pl_access_visitor *visit, void *data);

/* In bytes. The image may be NULL. */
unsigned pl_image_cache_line_size(const struct pl_image *image);

#pragma GCC visibility pop

#endif
