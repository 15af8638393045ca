/* The layout is that of pcHeader, functab and _func in Go's runtime/symtab.go. */
#include "harness/truth/go_functions.h"

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

/* The words that follow the first 8 bytes of the header. */
enum {
    FUNCTION_COUNT = 0,
    TEXT_START = 2,
    NAMES_OFFSET = 3,
    FUNCTIONS_OFFSET = 7,
};

struct true_go_table {
    const struct pl_arch *arch;
    const uint8_t *bytes;
    size_t size;
    uint64_t text_section;
    bool is_damaged;
};

static uint64_t number_at(struct true_go_table *table, uint64_t offset, unsigned size)
{
    uint64_t value = 0;

    table->is_damaged |= offset > table->size || table->size - offset < size;
    for (unsigned i = 0; i < size && !table->is_damaged; i++)
        value = value << 8 | table->bytes[offset + (table->arch->big_endian ? i : size - 1 - i)];
    return value;
}

static uint64_t header_word(struct true_go_table *table, unsigned index)
{
    return number_at(table, 8 + index * table->arch->word_size, table->arch->word_size);
}

static void find_table(Elf *elf, struct true_go_table *table)
{
    size_t names = 0;
    GElf_Shdr header;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data =
            name && g_str_has_suffix(name, ".gopclntab") ? elf_rawdata(section, NULL) : NULL;

        if (g_strcmp0(name, ".text") == 0)
            table->text_section = header.sh_addr;
        if (data && data->d_buf) {
            table->bytes = data->d_buf;
            table->size = data->d_size;
        }
    }
}

static void read_functions(struct true_go_table *table, GArray *functions)
{
    uint64_t count = header_word(table, FUNCTION_COUNT),
             list = header_word(table, FUNCTIONS_OFFSET);
    /* In a position-independent program, the word may be left for a relocation to fill. */
    uint64_t text = header_word(table, TEXT_START) ?: table->text_section;

    for (uint64_t i = 0; i < count; i++) {
        uint64_t start = number_at(table, list + 8 * i, 4),
                 end = number_at(table, list + 8 * i + 8, 4);
        uint64_t details = list + number_at(table, list + 8 * i + 4, 4);
        uint64_t name = header_word(table, NAMES_OFFSET) + number_at(table, details + 4, 4);

        if (table->is_damaged || name >= table->size || end < start)
            return;
        const char *first = (const char *)table->bytes + name;
        struct elf_function function = {
            .name = g_strndup(first, strnlen(first, MIN(table->size - name, PATH_MAX))),
            .address = text + start,
            .size = end - start,
            .entry = text + start,
        };
        g_array_append_val(functions, function);
    }
}

void add_go_functions(const struct elf_file *file, GArray *functions)
{
    struct pl_error ignored;
    Elf *elf = open_elf(file->path, &ignored);
    struct true_go_table table = {.arch = file->arch};

    find_table(elf, &table);
    uint64_t magic = number_at(&table, 0, 4);
    if (magic == MAGIC_OF_1_18 || magic == MAGIC_OF_1_20)
        read_functions(&table, functions);
    elf_end(elf);
}
