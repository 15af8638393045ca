/*
 * From an address to its DWARF unit, and to the functions, inlined or not, that hold it.
 *
 * libdw's own look-ups need .debug_aranges, which clang leaves out, and find nothing in split
 * units. Its reader of .debug_aranges stops at a discarded range that looks like the end of a set,
 * so that section is parsed here.
 */
#ifndef PLUMBLINE_ENGINE_SYMBOLIZE_SCOPES_H
#define PLUMBLINE_ENGINE_SYMBOLIZE_SCOPES_H

#include "engine/image/image.h"

/* DIEs nested deeper than this are ignored. */
enum {
    MAX_DIE_DEPTH = 1024
};

struct unit {
    Dwarf_Off offset;   /* of the skeleton */
    Dwarf_Die skeleton; /* has the line table */
    Dwarf_Die root;     /* has the children: that of the split unit, if there is one */
    /* The rest is made on first use. A profile touches few of a unit's functions, so what is
     * inlined into each is read only when an address falls in it. */
    GPtrArray *scopes;
    GArray *outer_functions, *all_functions;
    bool types_hold_code; /* as C++'s local classes and Rust's structs do */
    const uint8_t *last_byte;
    struct line_table *lines; /* owned by the symbolizer */
};

struct scope {
    Dwarf_Die die;              /* a subprogram or an inlined subroutine */
    const struct scope *caller; /* NULL for a subprogram */
    GArray *inlined;            /* for a subprogram: the spans of the scopes inside it */
};

static inline const struct scope *outermost_scope(const struct scope *scope)
{
    while (scope->caller)
        scope = scope->caller;
    return scope;
}

/* A linker leaves what it discards in the debug info, at an address below this. */
uint64_t pl_lowest_code_address(const struct pl_image *image);

/* Each returns NULL if there is none. */
struct unit *pl_unit_at(struct pl_image *image, uint64_t address);
const struct scope *pl_scope_at(struct pl_image *image, struct unit *unit, uint64_t address);

#endif
