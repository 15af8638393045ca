/* Opening files that a recording or a binary names, and that may be anything. */
#ifndef PLUMBLINE_ENGINE_BASE_FILE_H
#define PLUMBLINE_ENGINE_BASE_FILE_H

#include "engine/plumbline.h"

#include <gelf.h>
#include <glib.h>

/* Returns -1 for all but a regular file, without opening a device or waiting on a FIFO. */
int pl_open_regular(const char *path, struct pl_error *error);

/* Tells the function of pl_set_file_handler(), before a file is mapped. */
void pl_announce_mapping(const char *path, int descriptor, bool may_grow);

/* All of a regular file, even one in /proc, with a 0 after it. To be freed. */
char *pl_read_file(const char *path, size_t limit, size_t *size, struct pl_error *error);

/* The result keeps no descriptor open. */
Elf *pl_open_elf(const char *path, struct pl_error *error);

/* The first section of that name that has contents, or NULL. */
Elf_Scn *pl_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* In hexadecimal, or NULL if there is none. */
char *pl_elf_build_id(Elf *elf);

char *pl_hex(const uint8_t *bytes, size_t size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

#endif
