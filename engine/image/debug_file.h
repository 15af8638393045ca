/*
 * Finding the files that hold an image's debug info.
 *
 * Every folder above the image is tried as the root of its system, nearest first, so an image in an
 * unpacked sysroot finds its debug file there with no option.
 */
#ifndef PLUMBLINE_ENGINE_IMAGE_DEBUG_FILE_H
#define PLUMBLINE_ENGINE_IMAGE_DEBUG_FILE_H

#include "engine/base/file.h"

/* The image at path's separate debug file, by build id or by debug link; NULL if there is none that
 * matches. sysroot may be NULL. */
char *pl_locate_debug_file(Elf *elf, const char *path, const char *sysroot);

/* The file that dwz has moved shared debug info to: name and build_id are as the debug file at path
 * gives them. */
char *pl_locate_shared_debug_file(const char *name, const char *build_id, const char *path,
                                  const char *sysroot);

/* The file of a kind ("elf", "debug", "vdso" or "kallsyms") that perf's build-id cache has for a
 * build, or NULL. */
char *pl_locate_cached_file(const char *build_id, const char *kind, const char *sysroot);

/* Makes a file that lies elsewhere, such as one that was fetched, the last resort for its build. */
void pl_offer_debug_file(const char *build_id, const char *path);

#endif
