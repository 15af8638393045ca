/*
 * The ways in which tools write one type's name: with or without qualifiers, `struct` and scopes,
 * by any of its typedefs, and with C's keywords in any order.
 */
#ifndef PLUMBLINE_HARNESS_JUDGE_TYPE_SPELLING_H
#define PLUMBLINE_HARNESS_JUDGE_TYPE_SPELLING_H

#include "arch/arch.h"

#include <glib.h>

typedef struct type_spellings TypeSpellings;

struct type_spellings *type_spellings_new(const struct pl_arch *arch);
void type_spellings_free(struct type_spellings *spellings);

/* Learns the typedefs and enumerations of a binary, if it has debug info. */
void type_spellings_learn(struct type_spellings *spellings, const char *path);

/* Whether given names a type, or an array of it. For a scalar, type is "integer", "float" or
 * "pointer", and its size in bytes must agree as well. */
bool spells_type(struct type_spellings *spellings, const char *given, const char *type,
                 uint64_t size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TypeSpellings, type_spellings_free)

#endif
