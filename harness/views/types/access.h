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

#endif
