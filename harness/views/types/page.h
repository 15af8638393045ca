#ifndef PLUMBLINE_HARNESS_VIEWS_TYPES_PAGE_H
#define PLUMBLINE_HARNESS_VIEWS_TYPES_PAGE_H

#include "engine/plumbline.h"

#include <jansson.h>

/* Adds to an object of `types --json` what the page draws: `members` and `cache_line_size`. */
void set_layout_json(json_t *object, const struct pl_type *type, const struct pl_image *image);

/* The array holds the objects that `types --json` prints, each with its layout. */
bool write_types_html(const char *path, const json_t *array, struct pl_error *error);

#endif
