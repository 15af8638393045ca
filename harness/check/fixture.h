/* A fixture, as its fixture.ini describes it. docs/fixtures.md lists the keys. */
#ifndef PLUMBLINE_HARNESS_CHECK_FIXTURE_H
#define PLUMBLINE_HARNESS_CHECK_FIXTURE_H

#include "harness/check/compiler.h"
#include "harness/judge/judge.h"

#define FIXTURE_FILE "fixture.ini"

/* A cell of the matrix. */
struct target {
    const struct pl_arch *arch;
    const struct compiler *compiler;
    const char *flags;
    /* For a cell from a corpus, what it was built with there; else NULL. */
    const char *stored_compiler, *stored_libc;
};

/* A section's values are lists (GStrv), by key. A key may end in qualifiers, as in "skip.arm.gcc".
 */
struct section {
    char *name;
    GHashTable *values;
};

struct check {
    struct section section;
    const struct judge *judge;
    enum evidence evidence;
};

struct fixture {
    char *name;
    char *folder; /* absolute */
    enum language language;
    struct section main;
    GPtrArray *libraries; /* struct section */
    GPtrArray *checks;    /* struct check */
};

struct fixture *fixture_read(const char *folder, struct pl_error *error);
void fixture_free(struct fixture *fixture);

/* Each gives NULL if the key is not there. */
const char *const *section_list(const struct section *section, const char *key);
const char *section_text(const struct section *section, const char *key);
bool section_flag(const struct section *section, const char *key, bool absent);

/* The value of the most specific form of a key that applies to a target. NULL if that form turns
 * the key off, as `skip = false` does. */
const char *const *section_choose(const struct section *section, const char *key,
                                  const struct target *target);

/* Adds the items of every form that applies, the most general first. */
void section_gather(const struct section *section, const char *key, const struct target *target,
                    GStrvBuilder *out);

/* Adds a struct target for each cell in which the fixture runs with one of the compilers, which end
 * with NULL. */
void fixture_targets(const struct fixture *fixture, const struct compiler *const *compilers,
                     GArray *targets);

bool fixture_uses_musl(const struct fixture *fixture, const struct target *target);

#endif
