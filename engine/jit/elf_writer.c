/*
 * The ELF image of a piece of code. libelf writes only to files, and most of these stay in memory.
 *
 * One segment holds the code, at an address equal to its offset. A second holds the unwind tables
 * and the build id.
 */
#include "arch/arch.h"
#include "engine/jit/code.h"
#include "engine/plumbline.h"

#include <elf.h>

enum {
    TEXT_ALIGNMENT = 16,
    SEGMENT_COUNT = 4,
    BUILD_ID_SIZE = 20,
};

/* In the order of the file. Those from DEBUG_INFO to DEBUG_RANGES may be left out. */
enum section_index {
    TEXT = 1,
    FRAMES,
    FRAME_INDEX,
    NOTE,
    SYMBOLS,
    STRINGS,
    DEBUG_INFO,
    DEBUG_ABBREVIATIONS,
    DEBUG_LINES,
    DEBUG_RANGES,
    SECTION_COUNT,
};

static const struct {
    const char *name;
    uint32_t type, flags, alignment;
} kinds[SECTION_COUNT] = {
    [0] = {.name = ""},
    [TEXT] = {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, TEXT_ALIGNMENT},
    [FRAMES] = {".eh_frame", SHT_PROGBITS, SHF_ALLOC, 8},
    [FRAME_INDEX] = {".eh_frame_hdr", SHT_PROGBITS, SHF_ALLOC, 4},
    [NOTE] = {".note.gnu.build-id", SHT_NOTE, SHF_ALLOC, 4},
    [SYMBOLS] = {".symtab", SHT_SYMTAB, 0, 8},
    [STRINGS] = {".strtab", SHT_STRTAB, 0, 1},
    [DEBUG_INFO] = {".debug_info", SHT_PROGBITS, 0, 1},
    [DEBUG_ABBREVIATIONS] = {".debug_abbrev", SHT_PROGBITS, 0, 1},
    [DEBUG_LINES] = {".debug_line", SHT_PROGBITS, 0, 1},
    [DEBUG_RANGES] = {".debug_aranges", SHT_PROGBITS, 0, 1},
};

struct section {
    Bytes contents;
    uint64_t offset, address, size;
    uint32_t name;
};

struct writer {
    const struct jit_code *code;
    bool is_wide;
    unsigned section_count;
    struct section sections[SECTION_COUNT];
    Bytes file;
};

#define SIZE_OF(is_wide, type) ((is_wide) ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

uint64_t pl_jit_text_offset(const struct jit_target *target)
{
    bool is_wide = target->word_size == 8;
    return round_up(SIZE_OF(is_wide, Ehdr) + SEGMENT_COUNT * SIZE_OF(is_wide, Phdr),
                    TEXT_ALIGNMENT);
}

/* One table of strings serves the sections and the symbol. */
static void write_symbols(struct writer *writer, uint64_t text)
{
    Bytes *strings = &writer->sections[STRINGS].contents;
    Bytes *out = &writer->sections[SYMBOLS].contents;
    const struct jit_code *code = writer->code;

    for (unsigned i = 0; i < writer->section_count; i++) {
        writer->sections[i].name = bytes_size(strings);
        bytes_string(strings, kinds[i].name);
    }
    bytes_fill(out, SIZE_OF(writer->is_wide, Sym));
    bytes_number(out, 4, bytes_size(strings));
    bytes_string(strings, code->name);
    if (!writer->is_wide) {
        bytes_word(out, text | code->mode);
        bytes_word(out, code->size);
    }
    bytes_number(out, 1, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC));
    bytes_number(out, 1, STV_DEFAULT);
    bytes_number(out, 2, TEXT);
    if (writer->is_wide) {
        bytes_word(out, text | code->mode);
        bytes_word(out, code->size);
    }
}

/* Tools cache images by build id, so it covers names, lines and tables as well as the code. */
static void write_build_id(struct writer *writer)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    Bytes *out = &writer->sections[NOTE].contents;
    uint8_t digest[BUILD_ID_SIZE];
    size_t size = sizeof(digest);

    for (unsigned i = TEXT; i < writer->section_count; i++) {
        const GString *contents = writer->sections[i].contents.data;
        g_checksum_update(checksum, (const uint8_t *)contents->str, (gssize)contents->len);
    }
    g_checksum_get_digest(checksum, digest, &size);
    bytes_number(out, 4, sizeof(ELF_NOTE_GNU));
    bytes_number(out, 4, size);
    bytes_number(out, 4, NT_GNU_BUILD_ID);
    bytes_string(out, ELF_NOTE_GNU);
    bytes_append(out, digest, size);
}

/* Returns where the section headers go. */
static uint64_t lay_out(struct writer *writer, uint64_t text, uint64_t tables)
{
    struct section *sections = writer->sections;
    uint64_t end = text;

    for (unsigned i = TEXT; i < writer->section_count; i++) {
        sections[i].offset = round_up(end, kinds[i].alignment);
        sections[i].size = bytes_size(&sections[i].contents);
        if (i != TEXT && kinds[i].flags & SHF_ALLOC)
            sections[i].address = tables + sections[i].offset - sections[FRAMES].offset;
        end = sections[i].offset + sections[i].size;
    }
    sections[TEXT].address = text;
    sections[TEXT].size = writer->code->size;
    return round_up(end, 8);
}

static void write_file_header(struct writer *writer, uint64_t section_headers)
{
    Bytes *out = &writer->file;

    bytes_append(out, ELFMAG, SELFMAG);
    bytes_number(out, 1, writer->is_wide ? ELFCLASS64 : ELFCLASS32);
    bytes_number(out, 1, out->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
    bytes_number(out, 1, EV_CURRENT);
    bytes_fill(out, EI_NIDENT);
    bytes_number(out, 2, ET_DYN);
    bytes_number(out, 2, writer->code->target->machine);
    bytes_number(out, 4, EV_CURRENT);
    bytes_word(out, 0); /* no entry point */
    bytes_word(out, SIZE_OF(writer->is_wide, Ehdr));
    bytes_word(out, section_headers);
    bytes_number(out, 4, 0); /* no flags */
    bytes_number(out, 2, SIZE_OF(writer->is_wide, Ehdr));
    bytes_number(out, 2, SIZE_OF(writer->is_wide, Phdr));
    bytes_number(out, 2, SEGMENT_COUNT);
    bytes_number(out, 2, SIZE_OF(writer->is_wide, Shdr));
    bytes_number(out, 2, writer->section_count);
    bytes_number(out, 2, STRINGS);
}

static void write_segment(struct writer *writer, uint32_t type, enum section_index first,
                          enum section_index last)
{
    const struct section *start = &writer->sections[first], *end = &writer->sections[last];
    uint32_t flags = first == TEXT ? PF_R | PF_X : PF_R;
    Bytes *out = &writer->file;

    bytes_number(out, 4, type);
    if (writer->is_wide)
        bytes_number(out, 4, flags);
    bytes_word(out, start->offset);
    bytes_word(out, start->address);
    bytes_word(out, start->address);
    bytes_word(out, end->offset + bytes_size(&end->contents) - start->offset);
    bytes_word(out, end->address + end->size - start->address);
    if (!writer->is_wide)
        bytes_number(out, 4, flags);
    bytes_word(out, kinds[first].alignment);
}

static void write_section_header(struct writer *writer, enum section_index index)
{
    const struct section *section = &writer->sections[index];
    Bytes *out = &writer->file;

    bytes_number(out, 4, section->name);
    bytes_number(out, 4, index == TEXT && !writer->code->bytes ? SHT_NOBITS : kinds[index].type);
    bytes_word(out, kinds[index].flags);
    bytes_word(out, section->address);
    bytes_word(out, section->offset);
    bytes_word(out, section->size);
    bytes_number(out, 4, index == SYMBOLS ? STRINGS : 0);
    bytes_number(out, 4, index == SYMBOLS); /* the first symbol that is not local */
    bytes_word(out, kinds[index].alignment);
    bytes_word(out, index == SYMBOLS ? SIZE_OF(writer->is_wide, Sym) : 0);
}

static GBytes *write_file(struct writer *writer, uint64_t section_headers)
{
    Bytes *out = &writer->file;

    write_file_header(writer, section_headers);
    write_segment(writer, PT_LOAD, TEXT, TEXT);
    write_segment(writer, PT_LOAD, FRAMES, NOTE);
    write_segment(writer, PT_GNU_EH_FRAME, FRAME_INDEX, FRAME_INDEX);
    write_segment(writer, PT_NOTE, NOTE, NOTE);
    for (unsigned i = TEXT; i < writer->section_count; i++) {
        const GString *contents = writer->sections[i].contents.data;
        bytes_fill(out, writer->sections[i].offset);
        bytes_append(out, contents->str, contents->len);
    }
    bytes_fill(out, section_headers);
    for (unsigned i = 0; i < writer->section_count; i++)
        write_section_header(writer, i);
    return g_string_free_to_bytes(out->data);
}

struct jit_image pl_jit_image(const struct jit_code *code, uint64_t tables_distance)
{
    const struct jit_target *target = code->target;
    struct writer writer = {.code = code,
                            .is_wide = target->word_size == 8,
                            .file = bytes_new(target->big_endian, target->word_size)};
    struct section *sections = writer.sections;
    uint64_t text = pl_jit_text_offset(target);
    uint64_t tables = text + (tables_distance ? tables_distance : round_up(code->size, 8));

    for (unsigned i = 0; i < SECTION_COUNT; i++)
        sections[i].contents = bytes_new(target->big_endian, target->word_size);
    if (code->bytes)
        bytes_append(&sections[TEXT].contents, code->bytes, code->size);
    bool has_frames = pl_jit_write_frames(code, text, tables, &sections[FRAMES].contents,
                                          &sections[FRAME_INDEX].contents);
    pl_jit_write_dwarf(
        code, text,
        &(struct jit_dwarf){sections[DEBUG_INFO].contents, sections[DEBUG_ABBREVIATIONS].contents,
                            sections[DEBUG_LINES].contents, sections[DEBUG_RANGES].contents});
    writer.section_count = bytes_size(&sections[DEBUG_INFO].contents) ? SECTION_COUNT : DEBUG_INFO;
    write_symbols(&writer, text);
    write_build_id(&writer);

    GBytes *contents = write_file(&writer, lay_out(&writer, text, tables));
    for (unsigned i = 0; i < SECTION_COUNT; i++)
        bytes_clear(&sections[i].contents);
    return (struct jit_image){contents, sections[TEXT].offset, sections[FRAMES].offset,
                              has_frames ? sections[NOTE].offset - sections[FRAMES].offset : 0};
}

void *pl_wrap_code(const char *architecture, const char *name, const void *bytes, size_t size,
                   size_t *image_size, uint64_t *offset)
{
    const struct pl_arch *arch = pl_arch_by_name(architecture);

    if (!arch)
        return NULL;
    struct jit_target target = {arch->elf_machine, arch->word_size, arch->big_endian, 0};
    struct jit_image image = pl_jit_image(
        &(struct jit_code){.target = &target, .name = name, .size = size, .bytes = bytes}, 0);
    *offset = image.text_offset;
    return g_bytes_unref_to_data(image.contents, image_size);
}
