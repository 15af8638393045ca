/* An ELF file, its separate debug file, and what the engine has worked out about them. */
#ifndef PLUMBLINE_ENGINE_IMAGE_IMAGE_H
#define PLUMBLINE_ENGINE_IMAGE_IMAGE_H

#include "arch/arch.h"
#include "engine/base/cursor.h"
#include "engine/base/file.h"

#include <elfutils/libdw.h>

/* A handle. Apart from its parts, it does not change once it is open, and is the same as the other
 * handles of its image. */
struct pl_image {
    char *path;
    char *sysroot;
    GBytes *memory; /* the contents, if they are no file's */
    Elf *elf;
    GElf_Ehdr header;
    const struct pl_arch *arch; /* NULL if unsupported */
    char *build_id;             /* in hexadecimal; NULL if it has none */
    GArray *segments;           /* GElf_Phdr: the loadable ones */
    struct packed_sections *packed;
    struct shared_parts *shared;
    GArray *parts;
    uint8_t *part_hints; /* where in parts one of a kind was last found */
};

/* name stands in for a path. */
struct pl_image *pl_image_open_memory(const char *name, GBytes *contents, const char *sysroot,
                                      struct pl_error *error);

/*
 * Something that a module works out about an image on first use, and that lives as long as the
 * image. Each module defines its own, so that the image knows none of them. A part is freed before
 * those that it used while it was made.
 */
struct image_part {
    void *(*make)(struct pl_image *image);
    void (*free)(void *part);
};

/* Each handle has its own, so it needs no lock. */
void *pl_image_part(struct pl_image *image, const struct image_part *kind);

/* One that is made once for all handles. It must not change afterwards, nor point to the handle
 * that made it or to that handle's own parts. */
const void *pl_image_shared_part(struct pl_image *image, const struct image_part *kind);

/* True the first time that it is asked of an image and a topic, which is any static object. */
bool pl_image_once(struct pl_image *image, const void *topic);

/* Whether it is a program, and not a library. */
bool pl_image_is_program(const struct pl_image *image);

/* The bytes that are loaded at address, up to the end of their segment; empty if there are none.
 * Relocations are not applied. */
struct cursor pl_image_bytes(const struct pl_image *image, uint64_t address);

/* The same, but only from an executable segment. */
struct cursor pl_image_code(const struct pl_image *image, uint64_t address);

/* The address at which a file offset is loaded. Where segments share bytes, code wins. */
bool pl_image_address_of_offset(const struct pl_image *image, uint64_t offset, uint64_t *address);

/* A section's contents, decompressed; empty if elf, which may be NULL, has no such section. */
struct cursor pl_section_bytes(Elf *elf, const char *name, uint64_t *address);

/* Each is NULL if the image has none. */
Elf *pl_image_debug_elf(struct pl_image *image);
const char *pl_image_debug_path(struct pl_image *image);
Dwarf *pl_image_dwarf(struct pl_image *image);

/* A section of that DWARF, such as "line" for .debug_line; empty if there is none. */
struct cursor pl_image_dwarf_section(struct pl_image *image, const char *name);

#endif
