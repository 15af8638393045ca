#ifndef PLUMBLINE_HARNESS_VIEWS_ANNOTATE_PAGE_H
#define PLUMBLINE_HARNESS_VIEWS_ANNOTATE_PAGE_H

#include "engine/plumbline.h"

#include <jansson.h>

/* The array holds the objects that `annotate --json` prints. */
bool write_annotate_html(const char *path, const json_t *array, struct pl_error *error);

#endif
