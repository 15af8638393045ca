/*
 * The entries of .eh_frame and .debug_frame, found by address.
 *
 * libdw parses them too, but only from an ELF file's sections, and it does not give an entry's
 * range or its exception table. A runtime's frames come as bare bytes.
 */
#ifndef PLUMBLINE_ENGINE_IMAGE_FRAME_TABLE_H
#define PLUMBLINE_ENGINE_IMAGE_FRAME_TABLE_H

#include "engine/image/image.h"

struct frame_table {
    struct cursor bytes;
    uint64_t address; /* of the bytes */
    bool is_eh_frame;
    unsigned word_size;
    GArray *entries; /* struct frame_entry, in order */
};

struct frame_entry {
    uint64_t start, end;
    size_t offset;
};

/* A frame description entry, with what its common entry says. */
struct frame_description {
    const struct frame_table *table;
    uint64_t start, end;
    uint64_t landing_pads; /* the address of its language-specific data, or 0 */
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    struct cursor initial_program;
    struct cursor program;
};

/* The bytes must outlast the table. Entries that are damaged are left out. */
struct frame_table *pl_frame_table_new(struct cursor bytes, uint64_t address, bool is_eh_frame,
                                       unsigned word_size);
void pl_frame_table_free(struct frame_table *table);
bool pl_frame_table_find(const struct frame_table *table, uint64_t address,
                         struct frame_description *description);

/* Never NULL, but may have no entries. */
const struct frame_table *pl_image_eh_frame(struct pl_image *image);

/* Looks in .eh_frame, and then in .debug_frame. */
bool pl_image_frame_description(struct pl_image *image, uint64_t address,
                                struct frame_description *description);

/* Reads a pointer in one of the DW_EH_PE encodings from a cursor that is at address. */
uint64_t pl_read_encoded(struct cursor *cursor, uint64_t address, uint8_t encoding,
                         unsigned word_size);

/* The same, from a cursor into a table. */
uint64_t pl_frame_table_pointer(const struct frame_table *table, struct cursor *cursor,
                                uint8_t encoding);

#endif
