/*
 * Compressed sections. libelf inflates them slowly, one at a time and to any size, and before
 * elfutils 0.189 it knows no zstd, so they are unpacked here before libdw sees them.
 */
#ifndef PLUMBLINE_ENGINE_IMAGE_COMPRESSED_H
#define PLUMBLINE_ENGINE_IMAGE_COMPRESSED_H

#include "engine/base/file.h"

/*
 * Makes the compressed sections of elf read as plain ones: the one called only, or else all that
 * the engine has a use for. Their contents are added to buffers, which must outlive elf's use.
 * Returns false, after a warning about path, if one is damaged or too large; it then reads as
 * empty.
 */
bool pl_unpack_sections(Elf *elf, const char *path, const char *only, GPtrArray *buffers);

#endif
