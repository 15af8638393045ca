/* An instruction's accesses, worded the same way by every command. */
#ifndef PLUMBLINE_HARNESS_VIEWS_TYPES_ACCESS_H
#define PLUMBLINE_HARNESS_VIEWS_TYPES_ACCESS_H

#include "engine/plumbline.h"
#include "harness/support/text.h"

json_t *access_json(const struct pl_access *access);

/* Sets the members "access" and "accesses" of an object. */
void set_accesses_json(json_t *object, const struct pl_accesses *accesses);

/* Such as "struct task +0x18 (run.next)" or "(unknown: void pointer)". It is printable. */
void append_access(GString *out, const struct pl_access *access);

/* Adds `alternatives` to an object, if there are any. */
json_t *with_alternatives_json(json_t *object, const struct pl_alternative *alternatives,
                               size_t count);

/* What the arrays of a type hold in the end, or else the type itself. */
const struct pl_type *innermost_element(const struct pl_type *type);

/* A member of a member, or of its elements; NULL past the last. A base class lacks the virtual
 * bases that its type has. */
const struct pl_member *inner_member(const struct pl_member *outer, size_t index);

/* Whether an access gets a share of its instruction's samples. The push that goes with a call
 * through a member, for example, gets none. At least one access does. */
bool takes_share(const struct pl_accesses *accesses, const struct pl_access *access);
size_t share_count(const struct pl_accesses *accesses);

#endif
