/* What the small libraries that the recorder makes have in common. */
#ifndef PLUMBLINE_HARNESS_RECORDER_LIBRARY_WRITER_H
#define PLUMBLINE_HARNESS_RECORDER_LIBRARY_WRITER_H

#include "arch/arch.h"

#include <gelf.h>

/* The section names are in the section numbered names. */
Elf *library_begin(int descriptor, const struct pl_arch *arch, const GElf_Phdr *segments,
                   unsigned count, unsigned names, uint64_t entry);

/* The bytes must last until the library is ended. */
Elf_Data *library_add_section(Elf *elf, GElf_Shdr header, const void *bytes);

void library_set_function(Elf_Data *symbols, int index, unsigned name, unsigned section,
                          uint64_t address, uint64_t size);

/* Writes the library, and frees it. */
bool library_end(Elf *elf);

#endif
