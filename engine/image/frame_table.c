/* The formats are those of DWARF 5, section 6.4.1, and of the LSB's chapter on exception frames. */
#include "engine/image/frame_table.h"

#include "engine/base/sorted.h"

#include <dwarf.h>

uint64_t pl_read_encoded(struct cursor *cursor, uint64_t address, uint8_t encoding,
                         unsigned word_size)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    unsigned form = encoding & 7, size = form == DW_EH_PE_absptr ? word_size : sizes[form];
    bool is_signed = encoding & DW_EH_PE_signed;
    uint64_t value = 0;

    if (encoding == DW_EH_PE_omit)
        return 0;
    if (form == DW_EH_PE_uleb128)
        value = cursor_leb128(cursor, is_signed);
    else if (size)
        value = is_signed ? (uint64_t)cursor_signed(cursor, size) : cursor_number(cursor, size);
    else
        cursor_fail(cursor);

    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        value += value ? address : 0;
    else if (encoding & 0x70)
        cursor_fail(cursor);
    return word_size == 8 ? value : (uint32_t)value;
}

uint64_t pl_frame_table_pointer(const struct frame_table *table, struct cursor *cursor,
                                uint8_t encoding)
{
    if (cursor->failed)
        return 0;
    return pl_read_encoded(cursor, table->address + (cursor->at - table->bytes.at), encoding,
                           table->word_size);
}

/* An entry of either kind, after its length and its id. */
struct raw_frame_entry {
    struct cursor body;
    bool is_common;
    uint64_t common_offset;
};

static bool next_entry(const struct frame_table *table, struct cursor *section,
                       struct raw_frame_entry *entry)
{
    uint64_t length = cursor_u32(section);
    unsigned id_size = 4;

    if (length == UINT32_MAX) {
        length = cursor_u64(section);
        id_size = table->is_eh_frame ? 4 : 8;
    }
    uint64_t id_offset = section->at - table->bytes.at;
    entry->body = cursor_split(section, length);
    uint64_t id = cursor_number(&entry->body, id_size);
    entry->is_common = id == (table->is_eh_frame ? 0 : id_size == 4 ? UINT32_MAX : UINT64_MAX);
    entry->common_offset = table->is_eh_frame ? id_offset - id : id;
    return !section->failed && (length || !table->is_eh_frame);
}

struct augmentation {
    bool has_data;
    uint8_t landing_pad_encoding;
};

static bool read_augmentation(const char *letters, struct cursor *body,
                              struct frame_description *description, struct augmentation *found)
{
    *found = (struct augmentation){letters[0] == 'z', DW_EH_PE_omit};
    struct cursor data = cursor_split(body, found->has_data ? cursor_uleb(body) : 0);

    for (letters += found->has_data; *letters; letters++) {
        if (*letters == 'R')
            description->pointer_encoding = cursor_u8(&data);
        else if (*letters == 'L')
            found->landing_pad_encoding = cursor_u8(&data);
        else if (*letters == 'P')
            pl_read_encoded(&data, 0, cursor_u8(&data) & 0x0f, description->table->word_size);
        else if (*letters == 'S')
            description->is_signal_frame = true;
        else if (!found->has_data)
            return false;
    }
    return !data.failed;
}

static bool read_common(uint64_t offset, struct frame_description *description,
                        struct augmentation *augmentation)
{
    struct cursor section = cursor_from(description->table->bytes, offset);
    struct raw_frame_entry entry;

    if (!next_entry(description->table, &section, &entry) || !entry.is_common)
        return false;

    struct cursor *body = &entry.body;
    uint8_t version = cursor_u8(body);
    const char *letters = cursor_string(body);
    if (version == 4 && (cursor_u8(body) != description->table->word_size || cursor_u8(body) != 0))
        return false;
    description->code_factor = cursor_uleb(body);
    description->data_factor = cursor_sleb(body);
    description->return_column = version == 1 ? cursor_u8(body) : cursor_uleb(body);
    if (!read_augmentation(letters, body, description, augmentation))
        return false;
    description->initial_program = *body;
    return !body->failed && (version == 1 || version == 3 || version == 4);
}

static bool read_description(const struct frame_table *table, struct raw_frame_entry *entry,
                             struct frame_description *description)
{
    struct augmentation augmentation;
    struct cursor *body = &entry->body;

    *description = (struct frame_description){.table = table};
    if (entry->is_common || !read_common(entry->common_offset, description, &augmentation))
        return false;
    description->start = pl_frame_table_pointer(table, body, description->pointer_encoding);
    description->end = description->start +
                       pl_frame_table_pointer(table, body, description->pointer_encoding & 0x0f);
    if (augmentation.has_data) {
        struct cursor data = cursor_split(body, cursor_uleb(body));
        description->landing_pads =
            pl_frame_table_pointer(table, &data, augmentation.landing_pad_encoding);
    }
    description->program = *body;
    /* What a linker has discarded starts at 0. */
    return !body->failed && description->start && description->start < description->end;
}

struct frame_table *pl_frame_table_new(struct cursor bytes, uint64_t address, bool is_eh_frame,
                                       unsigned word_size)
{
    struct frame_table *table = g_new(struct frame_table, 1);
    struct frame_description description;
    struct raw_frame_entry entry;

    *table = (struct frame_table){bytes, address, is_eh_frame, word_size,
                                  g_array_new(FALSE, FALSE, sizeof(struct frame_entry))};
    for (size_t offset = 0; next_entry(table, &bytes, &entry); offset = bytes.at - table->bytes.at)
        if (read_description(table, &entry, &description)) {
            struct frame_entry found = {description.start, description.end, offset};
            g_array_append_val(table->entries, found);
        }
    pl_sort_by_address(table->entries, NULL);
    return table;
}

void pl_frame_table_free(struct frame_table *table)
{
    g_array_unref(table->entries);
    g_free(table);
}

bool pl_frame_table_find(const struct frame_table *table, uint64_t address,
                         struct frame_description *description)
{
    const struct frame_entry *found = sorted_floor(table->entries, address);
    struct raw_frame_entry entry;

    if (!found || address >= found->end)
        return false;
    struct cursor section = cursor_from(table->bytes, found->offset);
    return next_entry(table, &section, &entry) && read_description(table, &entry, description);
}

/* For a file without section headers. */
static struct cursor eh_frame_by_segment(const struct pl_image *image, uint64_t *address)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME) {
            struct cursor header = pl_image_bytes(image, segment.p_vaddr + 1);
            uint8_t encoding = cursor_u8(&header);
            cursor_take(&header, 2);
            *address = pl_read_encoded(&header, segment.p_vaddr + 4, encoding,
                                       pl_image_address_size(image));
            if (!header.failed)
                return pl_image_bytes(image, *address);
        }
    return cursor_over(NULL, 0, false);
}

static void *eh_frame_load(struct pl_image *image)
{
    uint64_t address = 0;
    struct cursor bytes = pl_section_bytes(image->elf, ".eh_frame", &address);

    if (!cursor_left(&bytes))
        bytes = eh_frame_by_segment(image, &address);
    return pl_frame_table_new(bytes, address, true, pl_image_address_size(image));
}

static void *debug_frame_load(struct pl_image *image)
{
    struct cursor bytes = pl_section_bytes(image->elf, ".debug_frame", NULL);

    if (!cursor_left(&bytes))
        bytes = pl_section_bytes(pl_image_debug_elf(image), ".debug_frame", NULL);
    return pl_frame_table_new(bytes, 0, false, pl_image_address_size(image));
}

static void table_free(void *table)
{
    pl_frame_table_free(table);
}

const struct frame_table *pl_image_eh_frame(struct pl_image *image)
{
    static const struct image_part part = {eh_frame_load, table_free};
    return pl_image_part(image, &part);
}

static const struct frame_table *debug_frame_of(struct pl_image *image)
{
    static const struct image_part part = {debug_frame_load, table_free};
    return pl_image_part(image, &part);
}

bool pl_image_frame_description(struct pl_image *image, uint64_t address,
                                struct frame_description *description)
{
    return pl_frame_table_find(pl_image_eh_frame(image), address, description) ||
           pl_frame_table_find(debug_frame_of(image), address, description);
}
