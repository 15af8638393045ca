#include "harness/recorder/code_image.h"

#include "harness/support/output_file.h"

#include <gelf.h>
#include <glib.h>

enum {
    TEXT_SECTION = 1,
    STRING_SECTION = 2,
    TEXT_OFFSET = 128, /* past the file's header and its one program header */
};

/* The names of the sections and of the function, and where each starts. */
static const char strings[] = "\0.text\0.strtab\0.symtab\0sigreturn_trampoline";
enum {
    TEXT_NAME = 1,
    STRINGS_NAME = 7,
    SYMBOLS_NAME = 15,
    FUNCTION_NAME = 23,
};

static Elf_Data *add_section(Elf *elf, GElf_Shdr header, const void *bytes)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);

    data->d_buf = (void *)bytes;
    data->d_size = header.sh_size;
    data->d_type = header.sh_type == SHT_SYMTAB ? ELF_T_SYM : ELF_T_BYTE;
    data->d_align = header.sh_addralign;
    gelf_update_shdr(section, &header);
    return data;
}

/* A library with one function, whose address is its offset in the file. */
static bool write_wrapped(int descriptor, const struct pl_arch *arch, const struct code_event *code)
{
    Elf64_Sym symbols[2] = {0};
    GElf_Ehdr header;

    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_WRITE, NULL);
    gelf_newehdr(elf, arch->word_size == 8 ? ELFCLASS64 : ELFCLASS32);
    gelf_newphdr(elf, 1);
    gelf_getehdr(elf, &header);
    header.e_ident[EI_DATA] = arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header.e_type = ET_DYN;
    header.e_machine = arch->elf_machine;
    header.e_version = EV_CURRENT;
    header.e_shstrndx = STRING_SECTION;
    gelf_update_ehdr(elf, &header);
    gelf_update_phdr(elf, 0,
                     &(GElf_Phdr){.p_type = PT_LOAD,
                                  .p_flags = PF_R | PF_X,
                                  .p_offset = TEXT_OFFSET,
                                  .p_vaddr = TEXT_OFFSET,
                                  .p_filesz = code->size,
                                  .p_memsz = code->size,
                                  .p_align = TEXT_OFFSET});
    add_section(elf,
                (GElf_Shdr){.sh_name = TEXT_NAME,
                            .sh_type = SHT_PROGBITS,
                            .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                            .sh_addr = TEXT_OFFSET,
                            .sh_size = code->size,
                            .sh_addralign = TEXT_OFFSET},
                code->bytes);
    add_section(elf,
                (GElf_Shdr){.sh_name = STRINGS_NAME,
                            .sh_type = SHT_STRTAB,
                            .sh_size = sizeof(strings),
                            .sh_addralign = 1},
                strings);
    Elf_Data *table = add_section(elf,
                                  (GElf_Shdr){.sh_name = SYMBOLS_NAME,
                                              .sh_type = SHT_SYMTAB,
                                              .sh_size = gelf_fsize(elf, ELF_T_SYM, 2, EV_CURRENT),
                                              .sh_link = STRING_SECTION,
                                              .sh_info = 1, /* the first symbol that is not local */
                                              .sh_addralign = arch->word_size},
                                  symbols);
    gelf_update_sym(table, 1,
                    &(GElf_Sym){.st_name = FUNCTION_NAME,
                                .st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
                                .st_shndx = TEXT_SECTION,
                                .st_value = TEXT_OFFSET,
                                .st_size = code->size});
    bool is_written = elf_update(elf, ELF_C_WRITE) >= 0;
    elf_end(elf);
    return is_written;
}

static bool save_wrapped(const char *path, const struct pl_arch *arch,
                         const struct code_event *code, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file;

    if (!output_file_open(&file, path, error))
        return false;
    if (!write_wrapped(fileno(file.stream), arch, code))
        return pl_fail(error, "%s: cannot write: %s", path, elf_errmsg(-1));
    return output_file_commit(&file, error);
}

char *save_code_image(const struct pl_arch *arch, const struct code_event *code, const char *folder,
                      uint64_t *offset, struct pl_error *error)
{
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, code->bytes, code->size);
    g_autofree char *name = g_strdup_printf("plumbline-code-%s-%.12s.so", arch->name, hash);
    g_autofree char *path = g_canonicalize_filename(name, folder);
    bool is_elf = code->size >= SELFMAG && memcmp(code->bytes, ELFMAG, SELFMAG) == 0;

    *offset = is_elf ? 0 : TEXT_OFFSET;
    bool is_saved = is_elf ? write_file(path, code->bytes, code->size, error)
                           : save_wrapped(path, arch, code, error);
    return is_saved ? g_steal_pointer(&path) : NULL;
}
