#include "harness/recorder/code_image.h"

#include "harness/recorder/library_writer.h"
#include "harness/support/output_file.h"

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

/* A library with one function, whose address is its offset in the file. */
static bool write_wrapped(int descriptor, const struct pl_arch *arch, const struct code_event *code)
{
    Elf64_Sym symbols[2] = {0};
    const GElf_Phdr segment = {.p_type = PT_LOAD,
                               .p_flags = PF_R | PF_X,
                               .p_offset = TEXT_OFFSET,
                               .p_vaddr = TEXT_OFFSET,
                               .p_filesz = code->size,
                               .p_memsz = code->size,
                               .p_align = TEXT_OFFSET};
    Elf *elf = library_begin(descriptor, arch, &segment, 1, STRING_SECTION, 0);

    library_add_section(elf,
                        (GElf_Shdr){.sh_name = TEXT_NAME,
                                    .sh_type = SHT_PROGBITS,
                                    .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                    .sh_addr = TEXT_OFFSET,
                                    .sh_size = code->size,
                                    .sh_addralign = TEXT_OFFSET},
                        code->bytes);
    library_add_section(elf,
                        (GElf_Shdr){.sh_name = STRINGS_NAME,
                                    .sh_type = SHT_STRTAB,
                                    .sh_size = sizeof(strings),
                                    .sh_addralign = 1},
                        strings);
    Elf_Data *table =
        library_add_section(elf,
                            (GElf_Shdr){.sh_name = SYMBOLS_NAME,
                                        .sh_type = SHT_SYMTAB,
                                        .sh_size = gelf_fsize(elf, ELF_T_SYM, 2, EV_CURRENT),
                                        .sh_link = STRING_SECTION,
                                        .sh_info = 1, /* the first symbol that is not local */
                                        .sh_addralign = arch->word_size},
                            symbols);
    library_set_function(table, 1, FUNCTION_NAME, TEXT_SECTION, TEXT_OFFSET, code->size);
    return library_end(elf);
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
