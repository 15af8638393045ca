#ifndef PLUMBLINE_HTML_CHECK_PAGE_H
#define PLUMBLINE_HTML_CHECK_PAGE_H

#include "engine/plumbline.h"

#include <glib.h>

/* results is an array of struct result, in any order. */
bool write_check_html(const char *path, const GPtrArray *results, struct pl_error *error);

#endif
