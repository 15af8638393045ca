/* The objects that a fixture has announced with objects.h, and answers held against them. */
#ifndef PLUMBLINE_HARNESS_JUDGE_OBJECTS_H
#define PLUMBLINE_HARNESS_JUDGE_OBJECTS_H

#include "arch/arch.h"

#include <glib.h>
#include <jansson.h>

/* From worst to best. */
enum type_outcome {
    OUTCOME_WRONG,
    OUTCOME_UNKNOWN,
    OUTCOME_OTHER_ELEMENT, /* of the touched array; it counts as unknown if no touch does better */
    OUTCOME_INNER,
    OUTCOME_EXACT,
    OUTCOME_COUNT,
};

/* Some bytes of one object. */
struct touch {
    const char *type; /* interned; for a scalar, its kind */
    uint64_t object_size;
    uint64_t offset, size;
    bool allows_any_index; /* an answer may give another element of the array that is touched */
};

struct objects;

struct objects *objects_new(const struct pl_arch *arch);
void objects_free(struct objects *objects);

/* Lets answers name types by the typedefs of this binary. */
void objects_learn_names(struct objects *objects, const char *path);

/* Takes in the fields of a note; one of another kind is passed over. Fails if it is malformed. */
bool objects_note(struct objects *objects, char **fields);

/* Fails if the address is in no object. */
bool objects_touch(const struct objects *objects, uint64_t address, uint64_t size,
                   struct touch *touch);

/* How one `access` of a profiler's answer stands to a touch. */
enum type_outcome objects_judge(const struct objects *objects, const struct touch *touch,
                                const json_t *access);

/* The touched member's path, or "", and its offset with every index taken as 0; to be freed. */
char *objects_member(const struct objects *objects, const struct touch *touch, uint64_t *offset);

#endif
