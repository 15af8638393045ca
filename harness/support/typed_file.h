/* Reading files that people write. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_TYPED_FILE_H
#define PLUMBLINE_HARNESS_SUPPORT_TYPED_FILE_H

#include "harness/support/error.h"

#include <glib.h>

enum {
    MAX_TYPED_FILE_SIZE = 16 << 20
};

/* The lines of a UTF-8 file, without a byte order mark, spaces at their ends or blank ones. */
GStrv read_typed_lines(const char *path, struct pl_error *error);

/* The same with the blank ones, for a reader that gives line numbers. */
GStrv read_all_typed_lines(const char *path, struct pl_error *error);

/* The items of a list, without spaces at their ends or empty ones. */
GStrv split_list(const char *text, const char *separators);

#endif
