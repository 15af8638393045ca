/*
 * Fits a runtime's .eh_frame to an image.
 *
 * A jitdump does not say at which address its frames were meant to lie. Runtimes write relative
 * pointers for perf's layout, in which the frames follow the code at the next multiple of 8.
 */
#include "engine/image/frame_table.h"
#include "engine/jit/code.h"

#include <dwarf.h>

enum {
    /* Any address will do for reading, if no description seems to start at 0. */
    NOMINAL_TEXT = 1 << 30,
    START_FIELD = 8, /* in a description, after its length and the way to its common part */
    ENTRY_SIZE = 8,
    INDEX_HEADER_SIZE = 12,
};

/* 0 for a form that cannot be overwritten in place. */
static unsigned pointer_size(uint8_t encoding, unsigned word_size)
{
    switch (encoding & 7) {
    case DW_EH_PE_absptr:
        return word_size;
    case DW_EH_PE_udata4:
        return 4;
    case DW_EH_PE_udata8:
        return 8;
    default:
        return 0;
    }
}

/* Where the table believes the code to be. */
static uint64_t find_origin(const struct jit_code *code, const struct frame_table *table,
                            bool is_relative)
{
    const struct frame_entry *first = &g_array_index(table->entries, struct frame_entry, 0);
    uint64_t origin = is_relative ? NOMINAL_TEXT : code->address;
    bool fits = first->start >= origin && first->end - origin <= code->size;

    /* A lone description that was written for another layout can only mean the code's start. */
    return !fits && table->entries->len == 1 ? first->start : origin;
}

/* Points a description at its code in the image, and gives that address. */
static bool relocate(const struct jit_code *code, const struct frame_table *table,
                     const struct frame_entry *entry, uint64_t text, uint64_t address,
                     Bytes *frames, uint64_t *start)
{
    struct frame_description description;
    struct cursor length = cursor_from(table->bytes, entry->offset);

    if (cursor_u32(&length) == UINT32_MAX ||
        !pl_frame_table_find(table, entry->start, &description))
        return false;

    bool is_relative = description.pointer_encoding & DW_EH_PE_pcrel;
    unsigned size = pointer_size(description.pointer_encoding, table->word_size);
    uint64_t offset = entry->start - find_origin(code, table, is_relative);
    size_t field = entry->offset + START_FIELD;
    if (!size || offset >= code->size || field + size > bytes_size(frames))
        return false;
    *start = text + offset;
    bytes_set(frames, field, size, is_relative ? *start - (address + field) : *start);
    return true;
}

/* Unwinders fall back on frame pointers when the index is empty, but give up when it is missing. */
static void write_index(Bytes *index, uint64_t frames_size, const GArray *entries,
                        uint64_t frames_address)
{
    static const uint8_t header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                     DW_EH_PE_datarel | DW_EH_PE_sdata4};

    bytes_append(index, header, sizeof(header));
    bytes_number(index, 4, -(frames_size + sizeof(header)));
    bytes_number(index, 4, entries->len);
    for (unsigned i = 0; i < entries->len; i++) {
        const struct frame_entry *entry = &g_array_index(entries, struct frame_entry, i);
        bytes_number(index, 4, entry->start - (frames_address + frames_size));
        bytes_number(index, 4, entry->offset - frames_size);
    }
    /* perf reads room for one entry, whatever the count. */
    bytes_fill(index, INDEX_HEADER_SIZE + ENTRY_SIZE);
}

bool pl_jit_write_frames(const struct jit_code *code, uint64_t text, uint64_t address,
                         Bytes *frames, Bytes *index)
{
    struct frame_table *table = pl_frame_table_new(
        code->frames, NOMINAL_TEXT + round_up(code->size, 8), true, code->target->word_size);
    g_autoptr(GArray) entries = g_array_copy(table->entries);
    bool usable = entries->len > 0;

    bytes_append(frames, code->frames.at, cursor_left(&code->frames));
    for (unsigned i = 0; usable && i < entries->len; i++)
        usable = relocate(code, table, &g_array_index(table->entries, struct frame_entry, i), text,
                          address, frames, &g_array_index(entries, struct frame_entry, i).start);
    pl_frame_table_free(table);
    if (!usable) {
        g_array_set_size(entries, 0);
        g_string_truncate(frames->data, 0);
        bytes_number(frames, 4, 0);
    }
    bytes_align(frames, 4);
    write_index(index, bytes_size(frames), entries, address);
    return usable;
}
