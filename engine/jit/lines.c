/* Turns a jitdump's line entries into one DWARF 4 unit, with its ranges and its line program. */
#include "engine/base/sorted.h"
#include "engine/jit/code.h"

#include <dwarf.h>

enum {
    DWARF_VERSION = 4,
    LENGTH_SIZE = 4,
    UNIT_ABBREVIATION = 1,
    FUNCTION_ABBREVIATION = 2,
};

bool pl_jit_line_next(struct cursor *entries, struct jit_line *line)
{
    line->address = cursor_u64(entries);
    line->line = cursor_u32(entries);
    line->discriminator = cursor_u32(entries);

    /* The first JVM agent wrote this one byte for "the same file again". */
    const char *file = cursor_string(entries);
    if (!line->file || strcmp(file, "\xff") != 0)
        line->file = file[0] ? file : "<unknown>";
    return !entries->failed;
}

/* The entries that lie in the code, in order, with offsets for addresses. */
static GArray *read_rows(const struct jit_code *code)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct jit_line));
    struct cursor entries = code->lines;
    struct jit_line line = {0};

    for (uint64_t left = cursor_u64(&entries); left && pl_jit_line_next(&entries, &line); left--) {
        line.address = (line.address & ~(uint64_t)code->mode) - code->address;
        line.address -= code->target->line_bias;
        if (code->target->word_size == 4)
            line.address = (uint32_t)line.address;
        if (line.address < code->size)
            g_array_append_val(rows, line);
    }
    g_array_sort(rows, compare_addresses);
    return rows;
}

static void begin_unit(Bytes *out, unsigned version)
{
    bytes_number(out, LENGTH_SIZE, 0);
    bytes_number(out, 2, version);
}

static void end_length(Bytes *out, size_t offset)
{
    bytes_set(out, offset, LENGTH_SIZE, bytes_size(out) - offset - LENGTH_SIZE);
}

static void write_abbreviations(Bytes *out)
{
    // clang-format off
    static const uint8_t table[] = {
        UNIT_ABBREVIATION, DW_TAG_compile_unit, DW_CHILDREN_yes,
            DW_AT_name, DW_FORM_string, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4,
            DW_AT_stmt_list, DW_FORM_sec_offset, 0, 0,
        FUNCTION_ABBREVIATION, DW_TAG_subprogram, DW_CHILDREN_no,
            DW_AT_name, DW_FORM_string, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4,
            0, 0,
        0,
    };
    // clang-format on
    bytes_append(out, table, sizeof(table));
}

static void write_entry(Bytes *out, unsigned abbreviation, const char *name, uint64_t text,
                        uint64_t size)
{
    bytes_number(out, 1, abbreviation);
    bytes_string(out, name);
    bytes_word(out, text);
    bytes_number(out, 4, size);
}

static void write_info(Bytes *out, const struct jit_code *code, const char *file, uint64_t text)
{
    begin_unit(out, DWARF_VERSION);
    bytes_number(out, 4, 0); /* its abbreviations */
    bytes_number(out, 1, out->word_size);
    write_entry(out, UNIT_ABBREVIATION, file, text, code->size);
    bytes_number(out, 4, 0); /* its lines */
    write_entry(out, FUNCTION_ABBREVIATION, code->name, text, code->size);
    bytes_number(out, 1, 0);
    end_length(out, 0);
}

static void write_ranges(Bytes *out, uint64_t text, uint64_t size)
{
    begin_unit(out, 2);
    bytes_number(out, 4, 0); /* its unit */
    bytes_number(out, 1, out->word_size);
    bytes_number(out, 1, 0); /* no segments */
    bytes_align(out, 2 * out->word_size);
    bytes_word(out, text);
    bytes_word(out, size);
    bytes_word(out, 0);
    bytes_word(out, 0);
    end_length(out, 0);
}

/* Returns the number of each file, by name. */
static GHashTable *write_line_header(Bytes *out, const GArray *rows)
{
    // clang-format off
    static const uint8_t parameters[] = {
        1, 1, 1, /* instruction length, operations in one, rows are statements */
        0, 1,    /* line base and range, for the special opcodes, which go unused */
        DW_LNS_set_isa + 1, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, /* operands of each opcode */
        0,       /* no folders */
    };
    // clang-format on
    GHashTable *files = g_hash_table_new(g_str_hash, g_str_equal);

    begin_unit(out, DWARF_VERSION);
    size_t header_length = bytes_size(out);
    bytes_number(out, LENGTH_SIZE, 0);
    bytes_append(out, parameters, sizeof(parameters));
    for (unsigned i = 0; i < rows->len; i++) {
        const char *file = g_array_index(rows, struct jit_line, i).file;
        if (g_hash_table_contains(files, file))
            continue;
        g_hash_table_insert(files, (char *)file, GUINT_TO_POINTER(g_hash_table_size(files) + 1));
        bytes_string(out, file);
        bytes_number(out, 3, 0); /* its folder, time and size */
    }
    bytes_number(out, 1, 0);
    end_length(out, header_length);
    return files;
}

static void write_operation(Bytes *out, unsigned opcode, int64_t operand)
{
    bytes_number(out, 1, opcode);
    bytes_leb128(out, operand);
}

static void begin_extended(Bytes *out, unsigned opcode, size_t operand_size)
{
    write_operation(out, 0, 1 + operand_size);
    bytes_number(out, 1, opcode);
}

static void write_discriminator(Bytes *out, uint32_t discriminator)
{
    /* Seven bits go into a byte, and one more is kept for the sign. */
    begin_extended(out, DW_LNE_set_discriminator, g_bit_storage(discriminator) / 7 + 1);
    bytes_leb128(out, discriminator);
}

static void write_lines(Bytes *out, const GArray *rows, uint64_t text, uint64_t size)
{
    g_autoptr(GHashTable) files = write_line_header(out, rows);
    struct jit_line last = {.line = 1};

    begin_extended(out, DW_LNE_set_address, out->word_size);
    bytes_word(out, text);
    for (unsigned i = 0; i < rows->len; i++) {
        const struct jit_line *row = &g_array_index(rows, struct jit_line, i);
        if (g_strcmp0(row->file, last.file) != 0)
            write_operation(out, DW_LNS_set_file,
                            GPOINTER_TO_UINT(g_hash_table_lookup(files, row->file)));
        write_operation(out, DW_LNS_advance_pc, row->address - last.address);
        write_operation(out, DW_LNS_advance_line, (int64_t)row->line - last.line);
        if (row->discriminator)
            write_discriminator(out, row->discriminator);
        bytes_number(out, 1, DW_LNS_copy);
        last = *row;
    }
    write_operation(out, DW_LNS_advance_pc, size - last.address);
    begin_extended(out, DW_LNE_end_sequence, 0);
    end_length(out, 0);
}

void pl_jit_write_dwarf(const struct jit_code *code, uint64_t text, struct jit_dwarf *dwarf)
{
    g_autoptr(GArray) rows = read_rows(code);

    if (!rows->len)
        return;
    write_abbreviations(&dwarf->abbreviations);
    write_info(&dwarf->info, code, g_array_index(rows, struct jit_line, 0).file, text);
    write_ranges(&dwarf->ranges, text, code->size);
    write_lines(&dwarf->lines, rows, text, code->size);
}
