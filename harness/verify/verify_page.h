#ifndef PLUMBLINE_HARNESS_VERIFY_VERIFY_PAGE_H
#define PLUMBLINE_HARNESS_VERIFY_VERIFY_PAGE_H

#include "harness/support/error.h"

#include <jansson.h>

/* summary is the object that `verify --json` prints. */
bool write_verify_html(const char *path, const json_t *summary, struct pl_error *error);

#endif
