/* The object that lay at each touched address, from the facts of a run and the declarations of its
 * program. It owes nothing to the engine's inference. */
#ifndef PLUMBLINE_HARNESS_TRUTH_TRUE_OBJECTS_H
#define PLUMBLINE_HARNESS_TRUTH_TRUE_OBJECTS_H

#include "harness/truth/heap_types.h"
#include "harness/truth/modules.h"

/* One touch by the program's own code. */
struct true_touch {
    struct touch_fact fact;
    uint64_t time; /* that of its sample */
    const struct loading *loaded;
    const struct module *module;
    uint64_t linked_pc;
};

/* One object, or an array of them. */
struct true_object {
    const struct declared_type *type; /* no array; NULL for heap of which only the size is known */
    uint64_t start, size;
    const char *name; /* of its variable, or NULL */
    const void *identity;
    bool may_be_part;                 /* of a larger object, which nothing declares */
    uint64_t block_start, block_size; /* on the heap; otherwise 0 */
};

struct true_objects;

/* Reads the truth of a recording that was made with RECORD_OBJECTS. */
struct true_objects *true_objects_read(const char *truth, struct pl_error *error);
void true_objects_free(struct true_objects *objects);

const GArray *true_objects_touches(const struct true_objects *objects); /* in order of time */
const GPtrArray *true_objects_modules(const struct true_objects *objects);
struct declared_types *true_objects_types(const struct true_objects *objects);
const struct pl_arch *true_objects_arch(const struct true_objects *objects);

/* The object that lay so many bytes into a touch. Fails where that is not sure. */
bool true_objects_find(struct true_objects *objects, const struct true_touch *touch, uint64_t skip,
                       struct true_object *object);

/* Some bytes from an address on, as they fall in the object or in one of its elements. */
struct extent true_object_extent(const struct true_object *object, uint64_t address, uint64_t size);

/* A struct pointed for each type as which the program itself points into the object, though the
 * object holds none there; or NULL. The offset is that in one element, or UINT64_MAX outside. */
const GArray *true_objects_casts(const struct true_objects *objects,
                                 const struct true_object *object);

/* C++ containers keep a value in an array of bytes of just its size. This finds such a value around
 * some bytes of the object, if the program points to it as one type only. */
bool true_objects_occupant(const struct true_objects *objects, const struct true_object *object,
                           const struct extent *bytes, struct extent *occupant);

typedef struct true_objects TrueObjects;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrueObjects, true_objects_free)

#endif
