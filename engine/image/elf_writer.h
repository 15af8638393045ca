/*
 * Writes an ELF file in memory, for code and debug info that come without one. libelf writes only
 * to files.
 *
 * Add the sections and the symbols, lay them out, describe the segments, and finish.
 */
#ifndef PLUMBLINE_ENGINE_IMAGE_ELF_WRITER_H
#define PLUMBLINE_ENGINE_IMAGE_ELF_WRITER_H

#include "engine/base/bytes.h"
#include "engine/plumbline.h"

#include <gelf.h>

enum {
    NO_MACHINE = 0,
    MAX_WRITTEN_SECTIONS = 16,
    WRITTEN_SEGMENTS = 4, /* those that are not described stay PT_NULL */
    WRITTEN_TEXT_ALIGNMENT = 16,
};

struct written_section {
    GElf_Shdr header; /* the layout sets its offset, and its size unless it is SHT_NOBITS */
    Bytes contents;
};

struct elf_writer {
    uint16_t machine;
    GElf_Phdr segments[WRITTEN_SEGMENTS];
    struct written_section sections[MAX_WRITTEN_SECTIONS];
    unsigned section_count;
    Bytes symbols, strings; /* they become the last two sections */
};

void pl_elf_writer_init(struct elf_writer *writer, uint16_t machine, unsigned word_size,
                        bool big_endian);

/* The first offset after the headers, where the first section goes. */
uint64_t pl_elf_writer_start(unsigned word_size);

struct written_section *pl_elf_add_section(struct elf_writer *writer, const char *name,
                                           uint32_t type, uint64_t flags, uint64_t alignment);

/* A global function in the first section. */
void pl_elf_add_symbol(struct elf_writer *writer, const char *name, uint64_t address,
                       uint64_t size);

void pl_elf_lay_out(struct elf_writer *writer);

/* Returns the file, and frees all that the writer holds. */
GBytes *pl_elf_finish(struct elf_writer *writer);

/* An image with nothing but symbols, for code whose file is not here. In it, offsets are addresses.
 * It names no machine, so nothing looks for instructions in it. Finishing returns NULL if no symbol
 * was added. */
void pl_symbol_image_init(struct elf_writer *writer);
struct pl_image *pl_symbol_image_finish(struct elf_writer *writer, const char *name);

#endif
