#ifndef PLUMBLINE_ENGINE_XRAY_LOG_H
#define PLUMBLINE_ENGINE_XRAY_LOG_H

#include "engine/plumbline.h"

#include <glib.h>

/* As pl_xray_log_open(), from contents that are at hand. */
struct pl_xray_log *pl_xray_log_read(const char *path, GBytes *contents, struct pl_error *error);

#endif
