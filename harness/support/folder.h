#ifndef PLUMBLINE_HARNESS_SUPPORT_FOLDER_H
#define PLUMBLINE_HARNESS_SUPPORT_FOLDER_H

#include "harness/support/error.h"

#include <glib.h>

/* With its parents. */
bool make_folder(const char *path, struct pl_error *error);

/* A new folder in parent, named prefix and some random letters. */
char *make_unique_folder(const char *parent, const char *prefix, struct pl_error *error);

/* With all that it holds; follows no link. */
void remove_folder(const char *path);

/* The names in a folder, sorted, but for hidden ones. Empty if it cannot be read. */
GStrv list_folder(const char *path);

#endif
