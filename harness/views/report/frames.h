/* What script and report both do with frames. */
#ifndef PLUMBLINE_HARNESS_VIEWS_REPORT_FRAMES_H
#define PLUMBLINE_HARNESS_VIEWS_REPORT_FRAMES_H

#include "engine/plumbline.h"

#include <glib.h>

/* The demangled name of the frame's ELF symbol, or NULL. It needs no debug info. */
const char *symbol_name(const struct pl_frame *frame);

/* The frame's address less that of its symbol. */
uint64_t symbol_offset(const struct pl_frame *frame);

const char *base_name(const char *path);
const char *or_unknown(const char *name);

#endif
