/*
 * Compressed sections. libelf inflates them slowly, one at a time and to any size, and before
 * elfutils 0.189 it knows no zstd, so they are unpacked here before libdw sees them.
 */
#ifndef PLUMBLINE_ENGINE_IMAGE_COMPRESSED_H
#define PLUMBLINE_ENGINE_IMAGE_COMPRESSED_H

#include "engine/base/file.h"

struct packed_sections;

/*
 * Makes the compressed sections of elf read as plain ones. Those that only libdw uses read as empty
 * until pl_unpack_dwarf(). It also has libelf load every section, since libelf changes an Elf when
 * it first does so: afterwards, threads may read elf at once. The result must outlast elf's use.
 */
struct packed_sections *pl_packed_sections_new(Elf *elf, const char *path);
void pl_packed_sections_free(struct packed_sections *sections);

/* Is called once. Returns false, after a warning, if a section is damaged or too large. */
bool pl_unpack_dwarf(struct packed_sections *sections);

/* Has libelf, and so libdw, read other bytes for a section. They must outlast its use. */
void pl_set_section_contents(Elf_Scn *section, void *bytes, size_t size);

#endif
