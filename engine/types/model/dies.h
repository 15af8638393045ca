/* Small helpers for walking DWARF. */
#ifndef PLUMBLINE_ENGINE_TYPES_MODEL_DIES_H
#define PLUMBLINE_ENGINE_TYPES_MODEL_DIES_H

#include "engine/image/image.h"

#include <dwarf.h>

static inline bool die_first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
    return dwarf_child(parent, child) == 0;
}

/* child names a Dwarf_Die, which the loop declares. */
#define FOR_EACH_CHILD(child, parent)                                                              \
    for (Dwarf_Die child, *more = die_first_child(parent, &(child)) ? &(child) : NULL; more;       \
         more = dwarf_siblingof(&(child), &(child)) == 0 ? more : NULL)

static inline bool die_number(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static inline bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target) != NULL;
}

static inline bool tag_is_aggregate(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* Whether the DIE's unit has neither namespaces nor names within types. */
bool pl_die_is_plain_c(Dwarf_Die *die);

/* Whether two DIEs are known to be declared in one source file. */
bool pl_dies_share_file(const Dwarf_Die *a, const Dwarf_Die *b);

/* The namespaces and types around a type's DIE, such as "std::", or "". */
const char *pl_die_qualifier(struct pl_image *image, Dwarf_Die *die);

#endif
