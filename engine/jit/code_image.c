/*
 * The ELF image of a piece of code. One segment holds the code, at an address equal to its offset.
 * A second holds the unwind tables and the build id.
 */
#include "arch/arch.h"
#include "engine/image/elf_writer.h"
#include "engine/jit/code.h"

enum {
    BUILD_ID_SIZE = 20
};

uint64_t pl_jit_text_offset(const struct jit_target *target)
{
    return pl_elf_writer_start(target->word_size);
}

static Bytes add_debug_section(struct elf_writer *writer, const char *name)
{
    return pl_elf_add_section(writer, name, SHT_PROGBITS, 0, 1)->contents;
}

static void add_dwarf(struct elf_writer *writer, const struct jit_code *code, uint64_t text)
{
    unsigned count = writer->section_count;
    struct jit_dwarf dwarf;

    dwarf.info = add_debug_section(writer, ".debug_info");
    dwarf.abbreviations = add_debug_section(writer, ".debug_abbrev");
    dwarf.lines = add_debug_section(writer, ".debug_line");
    dwarf.ranges = add_debug_section(writer, ".debug_aranges");
    pl_jit_write_dwarf(code, text, &dwarf);
    for (bool is_empty = !bytes_size(&dwarf.info); is_empty && writer->section_count > count;)
        bytes_clear(&writer->sections[--writer->section_count].contents);
}

/* Tools cache images by build id, so it covers names, lines and tables as well as the code. */
static void write_build_id(const struct elf_writer *writer, Bytes *out)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    const Bytes *parts[MAX_WRITTEN_SECTIONS + 2] = {&writer->symbols, &writer->strings};
    uint8_t digest[BUILD_ID_SIZE];
    size_t size = sizeof(digest);

    for (unsigned i = 0; i < writer->section_count; i++)
        parts[i + 2] = &writer->sections[i].contents;
    for (unsigned i = 0; i < writer->section_count + 2; i++)
        g_checksum_update(checksum, (const uint8_t *)parts[i]->data->str,
                          (gssize)bytes_size(parts[i]));
    g_checksum_get_digest(checksum, digest, &size);
    bytes_number(out, 4, sizeof(ELF_NOTE_GNU));
    bytes_number(out, 4, size);
    bytes_number(out, 4, NT_GNU_BUILD_ID);
    bytes_string(out, ELF_NOTE_GNU);
    bytes_append(out, digest, size);
}

static GElf_Phdr segment_of(uint32_t type, const struct written_section *first,
                            const struct written_section *last)
{
    const GElf_Shdr *start = &first->header, *end = &last->header;

    return (GElf_Phdr){
        .p_type = type,
        .p_flags = start->sh_flags & SHF_EXECINSTR ? PF_R | PF_X : PF_R,
        .p_offset = start->sh_offset,
        .p_vaddr = start->sh_addr,
        .p_filesz = end->sh_offset + bytes_size(&last->contents) - start->sh_offset,
        .p_memsz = end->sh_addr + end->sh_size - start->sh_addr,
        .p_align = start->sh_addralign,
    };
}

struct jit_image pl_jit_image(const struct jit_code *code, uint64_t tables_distance)
{
    const struct jit_target *target = code->target;
    uint64_t start = pl_jit_text_offset(target);
    uint64_t tables = start + (tables_distance ? tables_distance : round_up(code->size, 8));
    struct elf_writer writer;

    pl_elf_writer_init(&writer, target->machine, target->word_size, target->big_endian);
    struct written_section *text =
        pl_elf_add_section(&writer, ".text", code->bytes ? SHT_PROGBITS : SHT_NOBITS,
                           SHF_ALLOC | SHF_EXECINSTR, WRITTEN_TEXT_ALIGNMENT);
    struct written_section *frames =
        pl_elf_add_section(&writer, ".eh_frame", SHT_PROGBITS, SHF_ALLOC, 8);
    struct written_section *index =
        pl_elf_add_section(&writer, ".eh_frame_hdr", SHT_PROGBITS, SHF_ALLOC, 4);
    struct written_section *note =
        pl_elf_add_section(&writer, ".note.gnu.build-id", SHT_NOTE, SHF_ALLOC, 4);

    bytes_append(&text->contents, code->bytes, code->bytes ? code->size : 0);
    bool has_frames = pl_jit_write_frames(code, start, tables, &frames->contents, &index->contents);
    add_dwarf(&writer, code, start);
    pl_elf_add_symbol(&writer, code->name, start | code->mode, code->size);
    write_build_id(&writer, &note->contents);

    pl_elf_lay_out(&writer);
    text->header.sh_addr = start;
    text->header.sh_size = code->size;
    for (struct written_section *section = frames; section <= note; section++)
        section->header.sh_addr = tables + section->header.sh_offset - frames->header.sh_offset;
    writer.segments[0] = segment_of(PT_LOAD, text, text);
    writer.segments[1] = segment_of(PT_LOAD, frames, note);
    writer.segments[2] = segment_of(PT_GNU_EH_FRAME, index, index);
    writer.segments[3] = segment_of(PT_NOTE, note, note);
    return (struct jit_image){pl_elf_finish(&writer), start, frames->header.sh_offset,
                              has_frames ? note->header.sh_offset - frames->header.sh_offset : 0};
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
