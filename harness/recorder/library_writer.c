#include "harness/recorder/library_writer.h"

Elf *library_begin(int descriptor, const struct pl_arch *arch, const GElf_Phdr *segments,
                   unsigned count, unsigned names, uint64_t entry)
{
    GElf_Ehdr header;

    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_WRITE, NULL);
    gelf_newehdr(elf, arch->word_size == 8 ? ELFCLASS64 : ELFCLASS32);
    gelf_newphdr(elf, count);
    gelf_getehdr(elf, &header);
    header.e_ident[EI_DATA] = arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header.e_type = ET_DYN;
    header.e_machine = arch->elf_machine;
    header.e_version = EV_CURRENT;
    header.e_entry = entry;
    header.e_shstrndx = names;
    gelf_update_ehdr(elf, &header);
    for (unsigned i = 0; i < count; i++) {
        GElf_Phdr segment = segments[i];
        gelf_update_phdr(elf, (int)i, &segment);
    }
    return elf;
}

Elf_Data *library_add_section(Elf *elf, GElf_Shdr header, const void *bytes)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);

    data->d_buf = (void *)bytes;
    data->d_size = header.sh_size;
    data->d_type =
        header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ? ELF_T_SYM : ELF_T_BYTE;
    data->d_align = header.sh_addralign;
    gelf_update_shdr(section, &header);
    return data;
}

void library_set_function(Elf_Data *symbols, int index, unsigned name, unsigned section,
                          uint64_t address, uint64_t size)
{
    gelf_update_sym(symbols, index,
                    &(GElf_Sym){.st_name = name,
                                .st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
                                .st_shndx = section,
                                .st_value = address,
                                .st_size = size});
}

bool library_end(Elf *elf)
{
    bool is_written = elf_update(elf, ELF_C_WRITE) >= 0;

    elf_end(elf);
    return is_written;
}
