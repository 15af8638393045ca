#include "engine/symbolize/lines.h"

#include "engine/base/sorted.h"

#include <dwarf.h>

/* A folder or a file. */
struct path_entry {
    const char *name;
    uint64_t folder;
    char *path; /* made on first use */
};

struct sequence {
    uint64_t start, end;
    struct line_row *rows;
    size_t row_count;
    struct line_origin origin; /* of its very first row, which a later one may have replaced */
};

struct line_table {
    const char *unit_folder;
    GArray *folders, *files; /* of struct path_entry, by the numbers that the table uses */
    GArray *sequences;
};

struct line_reader {
    const struct line_sections *sections;
    struct line_table *table;
    unsigned version, offset_size;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    struct line_row state;
    /* The present sequence's. Appending to a GArray would take longer than the decoding. */
    struct line_row *rows;
    size_t row_count, room;
    struct line_origin origin;
};

static uint64_t read_offset(const struct line_reader *reader, struct cursor *bytes)
{
    return reader->offset_size == 8 ? cursor_u64(bytes) : cursor_u32(bytes);
}

static const char *string_at(struct cursor strings, uint64_t offset)
{
    cursor_take(&strings, offset);
    const char *string = cursor_string(&strings);
    return strings.failed ? NULL : string;
}

/* Reads a value that is a string or a number, or else skips it. Each takes at least a byte. */
static const char *read_form(const struct line_reader *reader, struct cursor *header, uint64_t form,
                             uint64_t *number)
{
    switch (form) {
    case DW_FORM_string:
        return cursor_string(header);
    case DW_FORM_line_strp:
        return string_at(reader->sections->line_strings, read_offset(reader, header));
    case DW_FORM_strp:
        return string_at(reader->sections->strings, read_offset(reader, header));
    case DW_FORM_udata:
        *number = cursor_uleb(header);
        break;
    case DW_FORM_data1:
        *number = cursor_u8(header);
        break;
    case DW_FORM_data2:
        *number = cursor_u16(header);
        break;
    case DW_FORM_data4:
        *number = cursor_u32(header);
        break;
    case DW_FORM_data8:
        *number = cursor_u64(header);
        break;
    case DW_FORM_data16:
        cursor_take(header, 16);
        break;
    case DW_FORM_block:
        cursor_take(header, cursor_uleb(header));
        break;
    default:
        cursor_fail(header);
    }
    return NULL;
}

static void read_described_entries(const struct line_reader *reader, struct cursor *header,
                                   GArray *entries)
{
    uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
    unsigned columns = cursor_u8(header);

    for (unsigned i = 0; i < columns; i++) {
        contents[i] = cursor_uleb(header);
        forms[i] = cursor_uleb(header);
    }
    for (uint64_t left = cursor_uleb(header); left && columns && !header->failed; left--) {
        struct path_entry entry = {0};
        for (unsigned i = 0; i < columns; i++) {
            uint64_t number = 0;
            const char *string = read_form(reader, header, forms[i], &number);
            if (contents[i] == DW_LNCT_path)
                entry.name = string;
            else if (contents[i] == DW_LNCT_directory_index)
                entry.folder = number;
        }
        g_array_append_val(entries, entry);
    }
}

static void read_old_file(struct line_table *table, struct cursor *bytes, const char *name)
{
    struct path_entry entry = {.name = name, .folder = cursor_uleb(bytes)};

    cursor_uleb(bytes); /* time */
    cursor_uleb(bytes); /* size */
    g_array_append_val(table->files, entry);
}

/* An empty name ends a list. */
static bool read_name(struct cursor *header, const char **name)
{
    *name = cursor_string(header);
    return *name && **name;
}

/* Before version 5, folder 0 is the unit's and there is no file 0. */
static void read_old_entries(struct line_table *table, struct cursor *header)
{
    struct path_entry entry = {.name = table->unit_folder};

    do
        g_array_append_val(table->folders, entry);
    while (read_name(header, &entry.name));
    g_array_set_size(table->files, 1);
    while (read_name(header, &entry.name))
        read_old_file(table, header, entry.name);
}

/* Returns the program that follows. */
static struct cursor read_header(struct line_reader *reader, uint64_t offset)
{
    struct cursor rest = cursor_from(reader->sections->programs, offset);
    uint64_t size = cursor_u32(&rest);

    reader->offset_size = size == UINT32_MAX ? 8 : 4;
    struct cursor unit = cursor_split(&rest, size == UINT32_MAX ? cursor_u64(&rest) : size);
    reader->version = cursor_u16(&unit);
    if (reader->version >= 5)
        cursor_u16(&unit); /* the sizes of an address and a segment */

    struct cursor header = cursor_split(&unit, read_offset(reader, &unit));
    reader->instruction_size = cursor_u8(&header);
    if (reader->version >= 4)
        cursor_u8(&header); /* operations in an instruction: 1, but for VLIW */
    cursor_u8(&header);     /* whether rows start as statements */
    reader->line_base = (int8_t)cursor_u8(&header);
    reader->line_range = cursor_u8(&header);
    reader->opcode_base = cursor_u8(&header);
    reader->operand_counts = cursor_take(&header, (uint64_t)reader->opcode_base - 1);
    if (reader->version < 2 || reader->version > 5 || !reader->line_range) {
        cursor_fail(&header);
    } else if (reader->version < 5) {
        read_old_entries(reader->table, &header);
    } else {
        read_described_entries(reader, &header, reader->table->folders);
        read_described_entries(reader, &header, reader->table->files);
    }
    if (header.failed)
        cursor_fail(&unit);
    return unit;
}

/* Of several rows for an address, the last is the one that holds for its instruction. */
static inline void add_row(struct line_reader *reader)
{
    if (reader->row_count == reader->room)
        reader->rows = g_renew(struct line_row, reader->rows, reader->room *= 2);

    size_t count = reader->row_count;
    if (!count)
        reader->origin = (struct line_origin){reader->state.file, reader->state.line};
    if (!count || reader->rows[count - 1].address < reader->state.address)
        reader->rows[reader->row_count++] = reader->state;
    else if (reader->rows[count - 1].address == reader->state.address)
        reader->rows[count - 1] = reader->state;
    reader->state.discriminator = 0;
}

static void start_sequence(struct line_reader *reader)
{
    reader->state = (struct line_row){.file = 1, .line = 1};
    reader->row_count = 0;
}

static void end_sequence(struct line_reader *reader)
{
    struct sequence sequence = {.start = reader->row_count ? reader->rows[0].address : UINT64_MAX,
                                .end = reader->state.address,
                                .row_count = reader->row_count,
                                .origin = reader->origin};

    if (sequence.start < sequence.end && sequence.start >= reader->sections->lowest_address) {
        sequence.rows = g_memdup2(reader->rows, reader->row_count * sizeof(struct line_row));
        g_array_append_val(reader->table->sequences, sequence);
    }
    start_sequence(reader);
}

static void run_extended(struct line_reader *reader, struct cursor operands)
{
    switch (cursor_u8(&operands)) {
    case DW_LNE_end_sequence:
        end_sequence(reader);
        break;
    case DW_LNE_set_address:
        reader->state.address =
            (cursor_left(&operands) == 8 ? cursor_u64(&operands) : cursor_u32(&operands)) &
            ~reader->sections->mode_mask;
        break;
    case DW_LNE_define_file:
        read_old_file(reader->table, &operands, cursor_string(&operands));
        break;
    case DW_LNE_set_discriminator:
        reader->state.discriminator = cursor_uleb(&operands);
        break;
    default:
        break;
    }
}

static uint64_t special_advance(const struct line_reader *reader, uint8_t opcode)
{
    return (uint64_t)((opcode - reader->opcode_base) / reader->line_range) *
           reader->instruction_size;
}

static void run_standard(struct line_reader *reader, struct cursor *program, uint8_t opcode)
{
    struct line_row *state = &reader->state;

    switch (opcode) {
    case DW_LNS_copy:
        add_row(reader);
        break;
    case DW_LNS_advance_pc:
        state->address += cursor_uleb(program) * reader->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_sleb(program);
        break;
    case DW_LNS_set_file:
        state->file = cursor_uleb(program);
        break;
    case DW_LNS_set_column:
        state->column = cursor_uleb(program);
        break;
    case DW_LNS_const_add_pc:
        state->address += special_advance(reader, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_u16(program);
        break;
    default:
        for (unsigned left = reader->operand_counts[opcode - 1]; left; left--)
            cursor_uleb(program);
    }
}

static void run_program(struct line_reader *reader, struct cursor *program)
{
    reader->rows = g_new0(struct line_row, reader->room = 256);
    start_sequence(reader);
    while (cursor_left(program)) {
        uint8_t opcode = cursor_u8(program);

        if (opcode >= reader->opcode_base) {
            reader->state.address += special_advance(reader, opcode);
            reader->state.line +=
                reader->line_base + (opcode - reader->opcode_base) % reader->line_range;
            add_row(reader);
        } else if (opcode) {
            run_standard(reader, program, opcode);
        } else {
            run_extended(reader, cursor_split(program, cursor_uleb(program)));
        }
    }
    g_free(reader->rows);
}

struct line_table *pl_line_table_new(const struct line_sections *sections, uint64_t offset,
                                     const char *folder, bool *damaged)
{
    struct line_table *table = g_new(struct line_table, 1);
    struct line_reader reader = {.sections = sections, .table = table};

    *table = (struct line_table){folder, g_array_new(FALSE, TRUE, sizeof(struct path_entry)),
                                 g_array_new(FALSE, TRUE, sizeof(struct path_entry)),
                                 g_array_new(FALSE, FALSE, sizeof(struct sequence))};
    struct cursor program = read_header(&reader, offset);
    run_program(&reader, &program);
    g_array_sort(table->sequences, compare_addresses);
    *damaged = program.failed;
    return table;
}

void pl_line_table_free(struct line_table *table)
{
    for (unsigned i = 0; i < table->sequences->len; i++)
        g_free(g_array_index(table->sequences, struct sequence, i).rows);
    for (unsigned i = 0; i < table->files->len; i++)
        g_free(g_array_index(table->files, struct path_entry, i).path);
    g_array_unref(table->sequences);
    g_array_unref(table->files);
    g_array_unref(table->folders);
    g_free(table);
}

static uint64_t lines_after(uint64_t file, uint32_t line, struct line_origin function)
{
    return (uint64_t)(file != function.file) << 32 | (uint32_t)(line - function.line);
}

/* Some row of a function is at its declaration, or a few lines further on. */
static uint64_t distance(const struct sequence *sequence, struct line_origin function)
{
    uint64_t least = lines_after(sequence->origin.file, sequence->origin.line, function);

    for (size_t i = 0; least && i < sequence->row_count; i++)
        least = MIN(least, lines_after(sequence->rows[i].file, sequence->rows[i].line, function));
    return least;
}

const struct line_row *pl_line_table_row(const struct line_table *table, uint64_t address,
                                         struct line_origin function)
{
    const struct sequence *last = sorted_floor(table->sequences, address), *best = last;

    if (!last)
        return NULL;
    for (const struct sequence *other = last;
         function.line && other > (const struct sequence *)table->sequences->data &&
         (--other)->start == last->start;)
        if (address < other->end && distance(other, function) < distance(best, function))
            best = other;
    size_t count = count_up_to(best->rows, best->row_count, sizeof(struct line_row), address);
    return address < best->end && count ? &best->rows[count - 1] : NULL;
}

static char *make_path(const struct line_table *table, const struct path_entry *file)
{
    const char *folder = NULL, *top = table->unit_folder;

    if (file->name[0] == '/')
        return g_strdup(file->name);
    if (file->folder < table->folders->len)
        folder = g_array_index(table->folders, struct path_entry, file->folder).name;
    /* The unit's own folder is relative too in a reproducible build, but not to itself. */
    if (!top || (folder && (folder[0] == '/' || file->folder == 0 || strcmp(folder, top) == 0)))
        top = "";
    return g_build_filename(top, folder ? folder : "", file->name, NULL);
}

const char *pl_line_table_path(struct line_table *table, uint64_t file)
{
    if (file >= table->files->len)
        return NULL;

    struct path_entry *entry = &g_array_index(table->files, struct path_entry, file);
    if (entry->name && !entry->path)
        entry->path = make_path(table, entry);
    return entry->path;
}
