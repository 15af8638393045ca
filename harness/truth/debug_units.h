/* A file's DWARF, opened through libdw: its units, and the functions that claim an address.
 * One thread at a time may use it. */
#ifndef PLUMBLINE_HARNESS_TRUTH_DEBUG_UNITS_H
#define PLUMBLINE_HARNESS_TRUTH_DEBUG_UNITS_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

struct debug_unit {
    Dwarf_Die lines;   /* the unit that has the line table: for split DWARF, the skeleton */
    Dwarf_Die entries; /* the unit that has the functions and types */
    bool is_complete;  /* false if its .dwo file was not found */
    /* The rest is set by debug_unit_functions(). */
    GPtrArray *functions;
    GArray *spans;
    uint64_t discarded_end; /* the lines of discarded code may lie over any address below it */
};

struct debug_function {
    Dwarf_Die die;
    struct debug_unit *unit;
    uint64_t end; /* of its last part */
};

struct debug_units;

/* Reads path, or its separate debug file. NULL if neither has DWARF. */
struct debug_units *debug_units_open(const char *path);
void debug_units_close(struct debug_units *units);

Dwarf *debug_units_dwarf(const struct debug_units *units);

/* Whether a unit's range that the linker moved to 0, on discarding its code, reaches address. */
bool debug_units_shadowed(const struct debug_units *units, uint64_t address);

/* Every struct debug_function of the unit that has code in the file. */
const GPtrArray *debug_unit_functions(const struct debug_units *units, struct debug_unit *unit);

/* Each lists those that claim an address. Where the linker folded code there are several. */
GPtrArray *debug_units_at(const struct debug_units *units, uint64_t address);
GPtrArray *debug_functions_at(const struct debug_units *units, struct debug_unit *unit,
                              uint64_t address);

/* An attribute of a DIE, or of its abstract origin or its declaration. */
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t absent);
const char *die_text(Dwarf_Die *die, unsigned name);
bool die_flag(Dwarf_Die *die, unsigned name);
bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *result);

/* Deeper nesting than this is taken for damage, and is not followed. */
enum {
    MAX_DIE_DEPTH = 512
};

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (Dwarf_Die child##_die,                                                                    \
         *(child) = dwarf_child(parent, &child##_die) ? NULL : &child##_die;                       \
         (child); (child) = dwarf_siblingof(child, child) ? NULL : (child))

#endif
