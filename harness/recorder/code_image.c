#include "harness/recorder/code_image.h"

#include "harness/base/output_file.h"

#include <gelf.h>
#include <glib.h>

enum {
    PAGE = 4096,
    TEXT_SECTION = 1,
    NAMES_SECTION = 2,
    SYMBOL_COUNT = 2
};

/* One string table serves the sections and the symbol. */
static const char names[] = "\0.text\0.strtab\0.symtab\0sigreturn_trampoline";
enum {
    TEXT_NAME = 1,
    NAMES_NAME = 7,
    SYMBOLS_NAME = 15,
    SYMBOL_NAME = 23
};

static Elf_Data *add_section(Elf *elf, GElf_Shdr header, const void *bytes, Elf_Type type)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);

    data->d_buf = (void *)bytes;
    data->d_size = header.sh_size;
    data->d_type = type;
    data->d_align = header.sh_addralign;
    gelf_update_shdr(section, &header);
    return data;
}

/* The code's alignment puts it one page into the file, which is also its address. */
static bool write_elf(const struct pl_arch *arch, const struct code_event *code, int descriptor)
{
    Elf *elf = elf_begin(descriptor, ELF_C_WRITE, NULL);
    Elf64_Sym symbols[SYMBOL_COUNT] = {0};
    GElf_Ehdr header;

    gelf_newehdr(elf, arch->word_size == 8 ? ELFCLASS64 : ELFCLASS32);
    gelf_getehdr(elf, &header);
    header.e_ident[EI_DATA] = arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header.e_type = ET_DYN;
    header.e_machine = arch->elf_machine;
    header.e_version = EV_CURRENT;
    header.e_shstrndx = NAMES_SECTION;
    gelf_update_ehdr(elf, &header);
    gelf_newphdr(elf, 1);
    gelf_update_phdr(elf, 0,
                     &(GElf_Phdr){.p_type = PT_LOAD,
                                  .p_flags = PF_R | PF_X,
                                  .p_offset = PAGE,
                                  .p_vaddr = PAGE,
                                  .p_paddr = PAGE,
                                  .p_filesz = code->size,
                                  .p_memsz = code->size,
                                  .p_align = PAGE});

    add_section(elf,
                (GElf_Shdr){.sh_name = TEXT_NAME,
                            .sh_type = SHT_PROGBITS,
                            .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                            .sh_addr = PAGE,
                            .sh_size = code->size,
                            .sh_addralign = PAGE},
                code->bytes, ELF_T_BYTE);
    add_section(elf,
                (GElf_Shdr){.sh_name = NAMES_NAME,
                            .sh_type = SHT_STRTAB,
                            .sh_size = sizeof(names),
                            .sh_addralign = 1},
                names, ELF_T_BYTE);
    size_t entry_size = gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT);
    Elf_Data *table = add_section(elf,
                                  (GElf_Shdr){.sh_name = SYMBOLS_NAME,
                                              .sh_type = SHT_SYMTAB,
                                              .sh_link = NAMES_SECTION,
                                              .sh_info = 1,
                                              .sh_size = SYMBOL_COUNT * entry_size,
                                              .sh_entsize = entry_size,
                                              .sh_addralign = arch->word_size},
                                  symbols, ELF_T_SYM);
    gelf_update_sym(table, 1,
                    &(GElf_Sym){.st_name = SYMBOL_NAME,
                                .st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
                                .st_shndx = TEXT_SECTION,
                                .st_value = PAGE,
                                .st_size = code->size});

    bool written = elf_update(elf, ELF_C_WRITE) >= 0;
    elf_end(elf);
    return written;
}

char *save_code_image(const struct pl_arch *arch, const struct code_event *code, const char *folder,
                      uint64_t *offset, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, code->bytes, code->size);
    g_autofree char *name = g_strdup_printf("plumbline-code-%s-%.12s.so", arch->name, hash);
    g_autofree char *path = g_canonicalize_filename(name, folder);
    bool is_elf = code->size >= SELFMAG && memcmp(code->bytes, ELFMAG, SELFMAG) == 0;

    *offset = is_elf ? 0 : PAGE;
    if (!output_file_open(&file, path, error))
        return NULL;
    if (is_elf) {
        fwrite(code->bytes, 1, code->size, file.stream);
    } else if (!write_elf(arch, code, fileno(file.stream))) {
        pl_fail(error, "%s: cannot write: %s", path, elf_errmsg(-1));
        return NULL;
    }
    return output_file_commit(&file, error) ? g_steal_pointer(&path) : NULL;
}
