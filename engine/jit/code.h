/* A piece of code that a runtime made, and the ELF image that stands for it. */
#ifndef PLUMBLINE_ENGINE_JIT_CODE_H
#define PLUMBLINE_ENGINE_JIT_CODE_H

#include "engine/base/bytes.h"
#include "engine/base/cursor.h"
#include "engine/space/dso.h"

enum {
    MAX_CODE_SIZE = 1 << 30
};

/* What all the code of one file has in common. */
struct jit_target {
    uint16_t machine;
    uint8_t word_size;
    bool big_endian;
    uint8_t line_bias; /* how far beyond their instructions the line entries point */
};

struct jit_code {
    struct dso dso; /* makes the image on first use */
    const struct jit_target *target;
    const struct jit_dump *dump; /* NULL if it is from no dump */
    uint64_t index;              /* the runtime's number for it */
    const char *name;
    uint64_t address; /* where it was first loaded, without mode bits */
    uint64_t size;
    uint8_t mode;
    const uint8_t *bytes; /* NULL if only the name is known */
    struct cursor lines;  /* the count and the entries of a jitdump's debug record; may be empty */
    struct cursor frames; /* .eh_frame; may be empty */
    bool frames_mapped;   /* the runtime left room for the frames after the code */
};

/* A copy of code whose dso is ready for use. origin, the dso's name, must outlive it. */
struct jit_code *pl_jit_code_new(const struct jit_code *code, const char *origin);
void pl_jit_code_free(void *code);

/* Where the code is in its image, as an offset and as an address. */
uint64_t pl_jit_text_offset(const struct jit_target *target);

struct jit_image {
    GBytes *contents;
    uint64_t text_offset;
    uint64_t tables_offset, tables_size; /* the size is 0 if no frame is described */
};

/* tables_distance is from the code's address to that of its unwind tables, a multiple of 8 and
 * beyond the code; 0 puts them straight after it, as they are in the file. */
struct jit_image pl_jit_image(const struct jit_code *code, uint64_t tables_distance);

struct jit_line {
    uint64_t address;
    uint32_t line, discriminator;
    const char *file;
};

/* Reads the next entry of a debug record into line, which holds the entry before or zeros. */
bool pl_jit_line_next(struct cursor *entries, struct jit_line *line);

/* The sections of an image that are made from the runtime's records. */

struct jit_dwarf {
    Bytes info, abbreviations, lines, ranges;
};

/* Appends to each, unless the code has no lines. */
void pl_jit_write_dwarf(const struct jit_code *code, uint64_t text, struct jit_dwarf *dwarf);

/* Makes an .eh_frame for the given address, and the .eh_frame_hdr that follows it. Returns whether
 * they describe any code. */
bool pl_jit_write_frames(const struct jit_code *code, uint64_t text, uint64_t address,
                         Bytes *frames, Bytes *index);

#endif
