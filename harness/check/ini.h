/* The syntax of fixture.ini. GKeyFile would do, but it keeps no line numbers. */
#ifndef PLUMBLINE_HARNESS_CHECK_INI_H
#define PLUMBLINE_HARNESS_CHECK_INI_H

#include "harness/support/error.h"

#include <glib.h>

struct ini_entry {
    char *key; /* in lower case */
    char *value;
    unsigned line;
};

struct ini_group {
    const char *path;
    char *name;
    unsigned line;
    GArray *entries;
};

/* An array of struct ini_group, which point to path. */
GArray *ini_read(const char *path, struct pl_error *error);

/* NULL if the key is not there. */
const struct ini_entry *ini_find(const struct ini_group *group, const char *key);

/* Puts the file, the line and the group before the error's message, and returns false. The line is
 * the entry's, or the group's own if entry is NULL. */
bool ini_blame(const struct ini_group *group, const struct ini_entry *entry,
               struct pl_error *error);

#endif
