/*
 * What an image's debug info declares outside functions' frames: variables at fixed addresses,
 * prototypes, and the definitions of types.
 *
 * The top level of every unit is indexed on first use. Statics within functions are indexed a unit
 * at a time, when that unit's code touches an address that nothing else accounts for.
 */
#ifndef PLUMBLINE_ENGINE_TYPES_MODEL_CATALOG_H
#define PLUMBLINE_ENGINE_TYPES_MODEL_CATALOG_H

#include "engine/types/model/type.h"

enum storage {
    STORAGE_STATIC,
    STORAGE_THREAD, /* addresses are offsets in the image's thread-local block */
    STORAGE_COUNT,
};

struct global {
    uint64_t address;
    const char *name;
    const struct pl_type *type;
};

/* The variable that holds address, or failing that one which is only declared and whose symbol
 * does. unit, which may be NULL, is the root of the unit that asks. */
bool pl_catalog_global(struct pl_image *image, Dwarf_Die *unit, enum storage storage,
                       uint64_t address, struct global *global);

/* The type of the variable or function with that symbol name, or NULL. */
const struct pl_type *pl_catalog_declared(struct pl_image *image, const char *symbol);

/* The type of the function that starts at address, or NULL. Its DIE is the definition's. */
const struct pl_type *pl_catalog_function(struct pl_image *image, uint64_t address);

/* NULL if no unit defines the type, or if two do so differently. */
const struct pl_type *pl_catalog_definition(const struct pl_type *declaration);

/* Every struct that a unit defines. The array lives as long as the image. */
const GPtrArray *pl_catalog_structs(struct pl_image *image, Dwarf_Die *unit);

#endif
