#include "engine/kernel/symbol_image.h"

#include "engine/image/image.h"

enum {
    TEXT = 1,
    SYMBOLS,
    STRINGS,
    SECTION_COUNT
};

struct headers {
    Elf64_Ehdr file;
    Elf64_Phdr segment;
    Elf64_Shdr sections[SECTION_COUNT];
    Elf64_Sym no_symbol;
};

struct symbol_list {
    GString *bytes; /* room for the headers, and then the symbols */
    GString *names;
};

struct symbol_list *pl_symbol_list_new(void)
{
    struct symbol_list *list = g_new(struct symbol_list, 1);

    list->bytes = g_string_set_size(g_string_new(NULL), sizeof(struct headers));
    list->names = g_string_new_len("", 1);
    return list;
}

void pl_symbol_list_add(struct symbol_list *list, const char *name, uint64_t address, uint64_t size)
{
    Elf64_Sym symbol = {.st_name = list->names->len,
                        .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                        .st_shndx = TEXT,
                        .st_value = address,
                        .st_size = size};

    g_string_append_len(list->bytes, (const char *)&symbol, sizeof(symbol));
    g_string_append_len(list->names, name, (gssize)strlen(name) + 1);
}

/* It names no machine, so that nothing looks for instructions in it. */
static struct headers headers_of(const struct symbol_list *list)
{
    size_t symbols = offsetof(struct headers, no_symbol);

    return (struct headers){
        .file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                             G_BYTE_ORDER == G_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
                 .e_type = ET_EXEC,
                 .e_version = EV_CURRENT,
                 .e_phoff = offsetof(struct headers, segment),
                 .e_shoff = offsetof(struct headers, sections),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_phentsize = sizeof(Elf64_Phdr),
                 .e_phnum = 1,
                 .e_shentsize = sizeof(Elf64_Shdr),
                 .e_shnum = SECTION_COUNT,
                 .e_shstrndx = STRINGS},
        .segment = {.p_type = PT_LOAD, .p_filesz = UINT64_MAX, .p_memsz = UINT64_MAX},
        .sections =
            {
                [TEXT] = {.sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR},
                [SYMBOLS] = {.sh_type = SHT_SYMTAB,
                             .sh_offset = symbols,
                             .sh_size = list->bytes->len - symbols,
                             .sh_link = STRINGS,
                             .sh_info = 1,
                             .sh_entsize = sizeof(Elf64_Sym)},
                [STRINGS] = {.sh_type = SHT_STRTAB,
                             .sh_offset = list->bytes->len,
                             .sh_size = list->names->len},
            },
    };
}

struct pl_image *pl_symbol_list_finish(struct symbol_list *list, const char *name)
{
    struct headers headers = headers_of(list);
    bool is_empty = list->bytes->len == sizeof(headers);
    struct pl_error impossible;

    memcpy(list->bytes->str, &headers, sizeof(headers));
    g_string_append_len(list->bytes, list->names->str, (gssize)list->names->len);
    g_autoptr(GBytes) contents = g_string_free_to_bytes(list->bytes);
    g_string_free(list->names, TRUE);
    g_free(list);
    return is_empty ? NULL : pl_image_open_memory(name, contents, NULL, &impossible);
}
