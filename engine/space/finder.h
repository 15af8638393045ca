/* Finds, on this machine, the files that the recorded machine had. */
#ifndef PLUMBLINE_ENGINE_SPACE_FINDER_H
#define PLUMBLINE_ENGINE_SPACE_FINDER_H

#include "engine/perfdata/perf_file.h"
#include "engine/space/debuginfod.h"

struct finder {
    const struct perf_file *file;
    char *sysroot;                 /* may be NULL */
    struct debuginfod *debuginfod; /* NULL unless it was asked for */
};

/* Whether a file's build id, which may be NULL, is the one that was recorded. */
bool pl_is_recorded_build(const char *recorded, const char *actual);

/* Whether nothing that the recording says of its machine and kernel differs from this one's. */
bool pl_finder_may_be_native(const struct finder *finder);

/* The image at path, if it can be the one recorded. build_id may be NULL. */
struct pl_image *pl_finder_open(const struct finder *finder, const char *path, const char *build_id,
                                struct pl_error *error);

/* The same for a recorded path: under the sysroot, and then as it is. */
struct pl_image *pl_finder_by_path(const struct finder *finder, const char *path,
                                   const char *build_id, struct pl_error *error);

/* From perf's build-id cache, where the file is called kind; by the system's links; or else from
 * debuginfod. */
struct pl_image *pl_finder_by_build_id(const struct finder *finder, const char *build_id,
                                       const char *kind);

/* With debuginfod, fetches the image's debug file unless this machine has it. */
void pl_finder_fetch_debug_file(const struct finder *finder, struct pl_image *image);

#endif
