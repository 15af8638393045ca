/*
 * The units that -gsplit-dwarf leaves in .dwo files, or that are packed in a .dwp file.
 *
 * libdw can find a .dwo file by itself. But that of Debian 12 reads no package and no zstd, sees
 * only the first of the sections in which gcc puts type units, and knows of no sysroot.
 */
#ifndef PLUMBLINE_ENGINE_IMAGE_SPLIT_UNITS_H
#define PLUMBLINE_ENGINE_IMAGE_SPLIT_UNITS_H

#include "engine/image/image.h"

/* The name of the .dwo file of a unit of pl_image_dwarf(); NULL if the unit is not a skeleton. */
const char *pl_split_file_name(Dwarf_Die *unit);

/* Finds the root of a skeleton's split unit. The type units that it refers to are in the same Dwarf
 * as that root. */
bool pl_split_unit(struct pl_image *image, Dwarf_Die *skeleton, Dwarf_Die *root);

/* Whether any unit of the image is a skeleton. */
bool pl_has_split_units(struct pl_image *image);

/* Visits the root of every unit of an image: split ones in place of their skeletons, type units,
 * and those that dwz has moved to a shared file. */
typedef void unit_visitor(void *data, Dwarf_Die *root);
void pl_visit_units(struct pl_image *image, unit_visitor *visit, void *data);

#endif
