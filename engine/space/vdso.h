/* The library that the kernel maps into every process, and that has no file. */
#ifndef PLUMBLINE_ENGINE_SPACE_VDSO_H
#define PLUMBLINE_ENGINE_SPACE_VDSO_H

#include "engine/space/finder.h"

#define VDSO_NAME "[vdso]"
#define COMPAT_VDSO_NAME                                                                           \
    "[vdso32]" /* perf's name for that of a 32-bit process on a 64-bit kernel */

/* From perf's build-id cache, or else this process's own, if that can be the one recorded.
 * build_id may be NULL. */
struct pl_image *pl_vdso_open(const struct finder *finder, const char *name, const char *build_id,
                              uint64_t mapped_size);

#endif
