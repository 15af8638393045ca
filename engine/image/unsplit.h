/*
 * Rewrites split units so that libdw reads them with no skeleton and no package index.
 *
 * A split unit depends on where its part of each section starts, and on its skeleton's low_pc and
 * address table. DWARF has an attribute for each of those. They are added to the abbreviation of
 * the unit's root as implicit constants, which take no room in the DIE, so no offset changes. Only
 * DW_AT_low_pc needs bytes, and it takes those of the unit's 8-byte id.
 */
#ifndef PLUMBLINE_ENGINE_IMAGE_UNSPLIT_H
#define PLUMBLINE_ENGINE_IMAGE_UNSPLIT_H

#include "engine/base/bytes.h"
#include "engine/base/cursor.h"

#include <elfutils/libdw.h>

struct unsplitting {
    Bytes info, types; /* copies of the sections, which are changed in place */
    struct cursor old_abbreviations;
    GHashTable *index;   /* from pl_package_index_read(); NULL for a .dwo file */
    Bytes abbreviations; /* gets the new ones */
};

/* Fails if the units are damaged. */
bool pl_unsplit(struct unsplitting *units);

/* The id of a rewritten compilation unit that has not been joined yet. False for any other unit. */
bool pl_unsplit_id(Dwarf_Die *root, bool big_endian, uint64_t *id);

/* Gives such a unit what its skeleton says. Nothing else of it may have been read. A unit whose
 * file has no range lists uses its skeleton's. */
void pl_unsplit_join(Dwarf_Die *root, Dwarf_Die *skeleton, bool has_range_lists, bool big_endian);

#endif
