/*
 * The namespaces and classes around a C++ function. gcc gives one with internal linkage no linkage
 * name, so they are known only from the parents of its DIE.
 */
#ifndef PLUMBLINE_ENGINE_SYMBOLIZE_QUALIFIERS_H
#define PLUMBLINE_ENGINE_SYMBOLIZE_QUALIFIERS_H

#include "engine/image/image.h"

/* Such as "geo::Shape::", to be freed; NULL if nothing is around the function. */
char *pl_function_qualifier(struct pl_image *image, Dwarf_Die function);

#endif
