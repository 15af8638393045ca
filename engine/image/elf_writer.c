#include "engine/image/elf_writer.h"

#include "engine/image/image.h"

#define SIZE_OF(word_size, type) ((word_size) == 8 ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

static Bytes bytes_like(const Bytes *other)
{
    return bytes_new(other->big_endian, other->word_size);
}

void pl_elf_writer_init(struct elf_writer *writer, uint16_t machine, unsigned word_size,
                        bool big_endian)
{
    *writer = (struct elf_writer){.machine = machine,
                                  .symbols = bytes_new(big_endian, word_size),
                                  .strings = bytes_new(big_endian, word_size)};
    bytes_fill(&writer->symbols, SIZE_OF(word_size, Sym));
    pl_elf_add_section(writer, "", SHT_NULL, 0, 0);
}

uint64_t pl_elf_writer_start(unsigned word_size)
{
    return round_up(SIZE_OF(word_size, Ehdr) + WRITTEN_SEGMENTS * SIZE_OF(word_size, Phdr),
                    WRITTEN_TEXT_ALIGNMENT);
}

/* One table of strings serves the sections and the symbols. */
static uint32_t add_string(struct elf_writer *writer, const char *text)
{
    uint32_t offset = bytes_size(&writer->strings);

    bytes_string(&writer->strings, text);
    return offset;
}

struct written_section *pl_elf_add_section(struct elf_writer *writer, const char *name,
                                           uint32_t type, uint64_t flags, uint64_t alignment)
{
    g_assert(writer->section_count < MAX_WRITTEN_SECTIONS);
    writer->sections[writer->section_count] =
        (struct written_section){.header = {.sh_name = add_string(writer, name),
                                            .sh_type = type,
                                            .sh_flags = flags,
                                            .sh_addralign = alignment},
                                 .contents = bytes_like(&writer->strings)};
    return &writer->sections[writer->section_count++];
}

void pl_elf_add_symbol(struct elf_writer *writer, const char *name, uint64_t address, uint64_t size)
{
    Bytes *out = &writer->symbols;
    size_t start = bytes_size(out);

#define SET(field, value)                                                                          \
    bytes_set(out,                                                                                 \
              start +                                                                              \
                  (out->word_size == 8 ? offsetof(Elf64_Sym, field) : offsetof(Elf32_Sym, field)), \
              MIN(sizeof(((Elf64_Sym *)NULL)->field), out->word_size), value)
    bytes_fill(out, start + SIZE_OF(out->word_size, Sym));
    SET(st_name, add_string(writer, name));
    SET(st_info, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC));
    SET(st_shndx, 1);
    SET(st_value, address);
    SET(st_size, size);
#undef SET
}

void pl_elf_lay_out(struct elf_writer *writer)
{
    unsigned word_size = writer->strings.word_size;
    struct written_section *symbols = pl_elf_add_section(writer, ".symtab", SHT_SYMTAB, 0, 8);
    struct written_section *strings = pl_elf_add_section(writer, ".strtab", SHT_STRTAB, 0, 1);
    uint64_t end = pl_elf_writer_start(word_size);

    bytes_clear(&symbols->contents);
    bytes_clear(&strings->contents);
    symbols->contents = writer->symbols;
    strings->contents = writer->strings;
    symbols->header.sh_link = writer->section_count - 1;
    symbols->header.sh_info = 1; /* the first symbol that is not local */
    symbols->header.sh_entsize = SIZE_OF(word_size, Sym);
    for (struct written_section *section = writer->sections + 1; section <= strings; section++) {
        section->header.sh_offset = round_up(end, section->header.sh_addralign);
        if (section->header.sh_type != SHT_NOBITS)
            section->header.sh_size = bytes_size(&section->contents);
        end = section->header.sh_offset + bytes_size(&section->contents);
    }
}

static void write_file_header(const struct elf_writer *writer, Bytes *out, uint64_t section_headers)
{
    bytes_append(out, ELFMAG, SELFMAG);
    bytes_number(out, 1, out->word_size == 8 ? ELFCLASS64 : ELFCLASS32);
    bytes_number(out, 1, out->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
    bytes_number(out, 1, EV_CURRENT);
    bytes_fill(out, EI_NIDENT);
    bytes_number(out, 2, ET_DYN);
    bytes_number(out, 2, writer->machine);
    bytes_number(out, 4, EV_CURRENT);
    bytes_word(out, 0); /* no entry point */
    bytes_word(out, SIZE_OF(out->word_size, Ehdr));
    bytes_word(out, section_headers);
    bytes_number(out, 4, 0); /* no flags */
    bytes_number(out, 2, SIZE_OF(out->word_size, Ehdr));
    bytes_number(out, 2, SIZE_OF(out->word_size, Phdr));
    bytes_number(out, 2, WRITTEN_SEGMENTS);
    bytes_number(out, 2, SIZE_OF(out->word_size, Shdr));
    bytes_number(out, 2, writer->section_count);
    bytes_number(out, 2, writer->section_count - 1);
}

static void write_segment(Bytes *out, const GElf_Phdr *segment)
{
    bytes_number(out, 4, segment->p_type);
    if (out->word_size == 8)
        bytes_number(out, 4, segment->p_flags);
    bytes_word(out, segment->p_offset);
    bytes_word(out, segment->p_vaddr);
    bytes_word(out, segment->p_vaddr);
    bytes_word(out, segment->p_filesz);
    bytes_word(out, segment->p_memsz);
    if (out->word_size != 8)
        bytes_number(out, 4, segment->p_flags);
    bytes_word(out, segment->p_align);
}

static void write_section_header(Bytes *out, const GElf_Shdr *header)
{
    bytes_number(out, 4, header->sh_name);
    bytes_number(out, 4, header->sh_type);
    bytes_word(out, header->sh_flags);
    bytes_word(out, header->sh_addr);
    bytes_word(out, header->sh_offset);
    bytes_word(out, header->sh_size);
    bytes_number(out, 4, header->sh_link);
    bytes_number(out, 4, header->sh_info);
    bytes_word(out, header->sh_addralign);
    bytes_word(out, header->sh_entsize);
}

GBytes *pl_elf_finish(struct elf_writer *writer)
{
    const GElf_Shdr *last = &writer->sections[writer->section_count - 1].header;
    uint64_t section_headers = round_up(last->sh_offset + last->sh_size, 8);
    Bytes out = bytes_like(&writer->strings);

    write_file_header(writer, &out, section_headers);
    for (unsigned i = 0; i < WRITTEN_SEGMENTS; i++)
        write_segment(&out, &writer->segments[i]);
    for (unsigned i = 0; i < writer->section_count; i++) {
        struct written_section *section = &writer->sections[i];
        bytes_fill(&out, section->header.sh_offset);
        bytes_append(&out, section->contents.data->str, bytes_size(&section->contents));
        bytes_clear(&section->contents);
    }
    bytes_fill(&out, section_headers);
    for (unsigned i = 0; i < writer->section_count; i++)
        write_section_header(&out, &writer->sections[i].header);
    return g_string_free_to_bytes(out.data);
}

void pl_symbol_image_init(struct elf_writer *writer)
{
    pl_elf_writer_init(writer, NO_MACHINE, 8, G_BYTE_ORDER == G_BIG_ENDIAN);
    pl_elf_add_section(writer, ".text", SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, 1);
    writer->segments[0] =
        (GElf_Phdr){.p_type = PT_LOAD, .p_filesz = UINT64_MAX, .p_memsz = UINT64_MAX};
}

struct pl_image *pl_symbol_image_finish(struct elf_writer *writer, const char *name)
{
    bool is_empty = bytes_size(&writer->symbols) == sizeof(Elf64_Sym);
    struct pl_error impossible;

    pl_elf_lay_out(writer);
    g_autoptr(GBytes) contents = pl_elf_finish(writer);
    return is_empty ? NULL : pl_image_open_memory(name, contents, NULL, &impossible);
}
