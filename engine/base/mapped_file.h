#ifndef PLUMBLINE_ENGINE_BASE_MAPPED_FILE_H
#define PLUMBLINE_ENGINE_BASE_MAPPED_FILE_H

#include "engine/plumbline.h"

#include <glib.h>

/* The contents of a regular file, or NULL. */
GBytes *pl_map_file(const char *path, struct pl_error *error);

#endif
