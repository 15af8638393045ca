/* The index of a .dwp file (DWARF 5, section 7.3.5), or the GNU one that came before it. libdw
 * reads neither before elfutils 0.191. */
#ifndef PLUMBLINE_ENGINE_IMAGE_PACKAGE_INDEX_H
#define PLUMBLINE_ENGINE_IMAGE_PACKAGE_INDEX_H

#include "engine/base/cursor.h"

/* Where a unit's part of each section starts. In a .dwo file all are 0. */
struct contributions {
    uint64_t abbreviations, locations, string_offsets, ranges;
};

/* Adds each unit's struct contributions to a table, under its package_key(). Fails if the index is
 * damaged. */
bool pl_package_index_read(struct cursor index, GHashTable *units);

/* Before DWARF 5, type units have a section of their own. */
static inline void *package_key(uint64_t unit_offset, bool in_types_section)
{
    return GSIZE_TO_POINTER(2 * unit_offset + in_types_section);
}

#endif
