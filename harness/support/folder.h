#ifndef PLUMBLINE_HARNESS_SUPPORT_FOLDER_H
#define PLUMBLINE_HARNESS_SUPPORT_FOLDER_H

#include "harness/support/error.h"

#include <glib.h>

/* With its parents. */
bool make_folder(const char *path, struct pl_error *error);

/* A temporary folder in parent, named prefix and some random letters, that only this user can
 * enter. However the program ends, the folder is removed, unless keep_folder() was called. */
char *make_unique_folder(const char *parent, const char *prefix, struct pl_error *error);

/* Lets such a folder outlive the program, with the permissions of its parent. */
void keep_folder(const char *path);

/* With all that it holds; follows no link. */
void remove_folder(const char *path);

/* Copies a file, or a folder with all but its hidden files. Links are followed. */
bool copy_tree(const char *from, const char *to, struct pl_error *error);

/* The names in a folder, sorted, but for hidden ones. Empty if it cannot be read. */
GStrv list_folder(const char *path);

#endif
