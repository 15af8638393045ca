/*
 * C++'s virtual base classes. DWARF says only where in the vtable the offset of one is kept, so its
 * place in a complete object is worked out by the rules of the Itanium C++ ABI, section 2.4.
 */
#ifndef PLUMBLINE_ENGINE_TYPES_MODEL_BASES_H
#define PLUMBLINE_ENGINE_TYPES_MODEL_BASES_H

#include "engine/types/model/type.h"

/* Appends the virtual bases, direct or not, to a class whose other members have been read. */
void pl_place_virtual_bases(struct pl_type *type);

/* The bytes that a class takes as the base of another, which holds the virtual bases for both. */
int64_t pl_size_as_base(const struct pl_type *type);

/* The virtual base whose offset is at slot in the vtable that the word at offset points to, or
 * NULL. */
const struct pl_type *pl_virtual_base_at(const struct pl_type *type, int64_t offset, int64_t slot);

/* Where a virtual base lies in a complete object of the class, or -1. */
int64_t pl_virtual_base_offset(const struct pl_type *type, const struct pl_type *base);

#endif
