/*
 * ELF files that are mapped from inside another file: a library that is stored whole in a zip file,
 * as on Android, or a program that is appended to its launcher. To be mapped, each must start a
 * page, so they are found without knowing the outer format.
 */
#ifndef PLUMBLINE_ENGINE_SPACE_ARCHIVE_H
#define PLUMBLINE_ENGINE_SPACE_ARCHIVE_H

#include "engine/plumbline.h"

struct archive;

/* NULL if the file cannot be read. sysroot, which may be NULL, must outlast the archive. */
struct archive *pl_archive_open(const char *path, const char *sysroot);
void pl_archive_close(struct archive *archive);

/* The member that loads the byte at an offset in the file, and that byte's address; or NULL. */
struct pl_image *pl_archive_member(struct archive *archive, uint64_t offset, uint64_t *address);

#endif
