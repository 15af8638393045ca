#ifndef PLUMBLINE_HTML_VERIFY_PAGE_H
#define PLUMBLINE_HTML_VERIFY_PAGE_H

#include "engine/plumbline.h"

#include <jansson.h>

/* summary is the object that `verify --json` prints. */
bool write_verify_html(const char *path, const json_t *summary, struct pl_error *error);

#endif
