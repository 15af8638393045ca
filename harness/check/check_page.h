#ifndef PLUMBLINE_HARNESS_CHECK_CHECK_PAGE_H
#define PLUMBLINE_HARNESS_CHECK_CHECK_PAGE_H

#include "harness/support/error.h"

#include <glib.h>

/* results is an array of struct result, in any order. */
bool write_check_html(const char *path, const GPtrArray *results, struct pl_error *error);

#endif
