/* Fetches files by build id from the servers in DEBUGINFOD_URLS, through elfutils' client. */
#ifndef PLUMBLINE_ENGINE_SPACE_DEBUGINFOD_H
#define PLUMBLINE_ENGINE_SPACE_DEBUGINFOD_H

#include "engine/plumbline.h"

struct debuginfod;

/* Fails if no server is named, or the client library is not installed. */
struct debuginfod *pl_debuginfod_open(struct pl_error *error);
void pl_debuginfod_close(struct debuginfod *debuginfod);

/* Each gives a path in the client's cache, to be freed, or NULL. */
char *pl_debuginfod_executable(struct debuginfod *debuginfod, const char *build_id);
char *pl_debuginfod_debug_file(struct debuginfod *debuginfod, const char *build_id);

#endif
