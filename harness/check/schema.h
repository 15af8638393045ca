/* The keys of fixture.ini, and what values they take. */
#ifndef PLUMBLINE_HARNESS_CHECK_SCHEMA_H
#define PLUMBLINE_HARNESS_CHECK_SCHEMA_H

#include "harness/check/fixture.h"
#include "harness/check/ini.h"

/* A parser splits a value into items, or returns NULL after saying what it takes. */
typedef GStrv value_parser(const char *text, struct pl_error *error);

struct schema_key {
    const char *name;
    value_parser *parse;
    bool qualified; /* may end in an architecture, a compiler, or both */
    bool required;
};

extern const struct schema_key fixture_keys[], library_keys[], check_keys[];

/* Reads a group into a section. Refuses a key that is unknown, repeated or missing, and a value of
 * the wrong kind. settings, which may be NULL, are further keys. */
bool schema_read(const struct ini_group *group, const struct schema_key *keys,
                 const struct setting *settings, struct section *section, struct pl_error *error);

/* A key or a golden's name, with its architecture and compiler spelled as results spell them:
 * "skip.ARM64.GCC" becomes "skip.aarch64.gcc". */
char *with_usual_qualifiers(const char *name);

#endif
