#include "harness/recorder/extents.h"

#include "harness/recorder/channel.h"
#include "harness/truth/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct extent_reader {
    const struct elf_file *file;
    Elf *elf;
    GArray *answer;
};

static void add(const struct extent_reader *reader, uint64_t address, uint64_t size)
{
    uint64_t offset;

    if (size && size <= UINT32_MAX && reader->answer->len < MAX_ANSWER_WORDS &&
        elf_file_offset(reader->file, pl_code_address(reader->file->arch, address), &offset) &&
        offset <= UINT32_MAX)
        g_array_append_val(reader->answer, (uint64_t){offset << EXTENT_SHIFT | size});
}

static void add_symbols(const struct extent_reader *reader, Elf_Data *table)
{
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(table, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            add(reader, symbol.st_value, symbol.st_size);
}

static int32_t read_word(const struct extent_reader *reader, const uint8_t *bytes)
{
    int32_t word;

    memcpy(&word, bytes, sizeof(word));
    return reader->file->arch->big_endian ? GINT32_FROM_BE(word) : GINT32_FROM_LE(word);
}

/* Compilers put the encoding of addresses last in the augmentation's data, and choose this one. */
static bool has_usual_addresses(const Dwarf_CIE *common)
{
    return strchr(common->augmentation, 'R') && common->augmentation_data_size &&
           common->augmentation_data[common->augmentation_data_size - 1] ==
               (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

/* A stripped file still has .eh_frame, where each description begins with its function's start and
 * size. libdw finds the descriptions, but does not decode those two. */
static void add_described(const struct extent_reader *reader, Elf_Data *table, uint64_t address)
{
    const unsigned char *ident = (const unsigned char *)elf_getident(reader->elf, NULL);
    Dwarf_CFI_Entry entry, common;
    Dwarf_Off next, unused;

    for (Dwarf_Off at = 0;
         table && table->d_buf && dwarf_next_cfi(ident, table, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < 8 ||
            dwarf_next_cfi(ident, table, true, entry.fde.CIE_pointer, &unused, &common) != 0 ||
            !dwarf_cfi_cie_p(&common) || !has_usual_addresses(&common.cie))
            continue;
        uint64_t field = address + (entry.fde.start - (const uint8_t *)table->d_buf);
        add(reader, field + read_word(reader, entry.fde.start),
            (uint32_t)read_word(reader, entry.fde.start + 4));
    }
}

static int by_value(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

/* Assembly may describe one function in several parts, and only the first is an entry. */
static void add_outside_symbols(GArray *symbols, GArray *described)
{
    unsigned count = symbols->len, next = 0;
    uint64_t covered = 0;

    g_array_sort(symbols, by_value);
    g_array_sort(described, by_value);
    for (unsigned i = 0; i < described->len && symbols->len < MAX_ANSWER_WORDS; i++) {
        uint64_t extent = g_array_index(described, uint64_t, i), start = extent >> EXTENT_SHIFT;

        for (uint64_t symbol; next < count && (symbol = g_array_index(symbols, uint64_t, next)) >>
                                                  EXTENT_SHIFT < start;
             next++)
            covered = MAX(covered, (symbol >> EXTENT_SHIFT) + (uint32_t)symbol);
        if (start >= covered)
            g_array_append_val(symbols, extent);
    }
    g_array_sort(symbols, by_value);
}

void extents_read(const char *path, GArray *answer)
{
    struct pl_error ignored;
    struct elf_file *file = elf_file_open(path, &ignored);
    struct extent_reader reader = {file, file ? open_elf(path, &ignored) : NULL, answer};
    g_autoptr(GArray) described = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    size_t names = 0;
    GElf_Shdr header;

    elf_getshdrstrndx(reader.elf, &names);
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(reader.elf, section)) && gelf_getshdr(section, &header);)
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            add_symbols(&reader, elf_getdata(section, NULL));
        else if (g_strcmp0(elf_strptr(reader.elf, names, header.sh_name), ".eh_frame") == 0)
            add_described(&(struct extent_reader){file, reader.elf, described},
                          elf_rawdata(section, NULL), header.sh_addr);
    add_outside_symbols(answer, described);
    elf_end(reader.elf);
    elf_file_close(file);
}
