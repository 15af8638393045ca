#include "harness/truth/vtables.h"

#include "harness/support/text.h"

#include <string.h>

struct vtable {
    Elf *elf;
    GElf_Sym symbol;
    char class[];
};

struct vtables {
    unsigned word_size;
    GTree *by_address;
    GHashTable *by_class;  /* NULL for a name that several classes have */
    GHashTable *relocated; /* an Elf, to the set of its words that get an address on loading */
};

static int compare_tables(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    const struct vtable *a = left, *b = right;

    if (a->elf != b->elf)
        return (uintptr_t)a->elf < (uintptr_t)b->elf ? -1 : 1;
    return (a->symbol.st_value >= b->symbol.st_value + b->symbol.st_size) -
           (b->symbol.st_value >= a->symbol.st_value + a->symbol.st_size);
}

struct vtables *vtables_new(unsigned word_size)
{
    struct vtables tables = {
        word_size, g_tree_new_full(compare_tables, NULL, g_free, NULL),
        g_hash_table_new(g_str_hash, g_str_equal),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref)};
    return g_memdup2(&tables, sizeof(tables));
}

void vtables_free(struct vtables *tables)
{
    g_hash_table_unref(tables->by_class);
    g_hash_table_unref(tables->relocated);
    g_tree_unref(tables->by_address);
    g_free(tables);
}

void vtables_add(struct vtables *tables, Elf *elf, const char *name, const GElf_Sym *symbol)
{
    static const char prefix[] = "vtable for ";
    g_autofree char *words = g_str_has_prefix(name, "_ZTV") ? demangled(name) : NULL;

    if (!words || !g_str_has_prefix(words, prefix) ||
        g_tree_lookup(tables->by_address, &(struct vtable){elf, *symbol}))
        return;

    const char *class = words + strlen(prefix);
    struct vtable *table = g_malloc(sizeof(*table) + strlen(class) + 1);
    *table = (struct vtable){elf, *symbol};
    memcpy(table->class, class, strlen(class) + 1);
    g_tree_insert(tables->by_address, table, table);
    g_hash_table_insert(tables->by_class, table->class,
                        g_hash_table_contains(tables->by_class, class) ? NULL : table);
}

const char *vtables_class_at(const struct vtables *tables, Elf *elf, uint64_t address)
{
    const struct vtable *table = g_tree_lookup(
        tables->by_address, &(struct vtable){elf, {.st_value = address, .st_size = 1}});

    return table ? table->class : NULL;
}

static GHashTable *relocated_words(struct vtables *tables, Elf *elf)
{
    GHashTable *words = g_hash_table_lookup(tables->relocated, elf);
    GElf_Shdr header;
    GElf_Rela with_addend;
    GElf_Rel plain;

    if (words)
        return words;
    g_hash_table_insert(tables->relocated, elf, words = g_hash_table_new(NULL, NULL));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        for (int i = 0; header.sh_type == SHT_RELA &&
                        gelf_getrela(elf_getdata(section, NULL), i, &with_addend);
             i++)
            g_hash_table_add(words, GSIZE_TO_POINTER(with_addend.r_offset));
        for (int i = 0;
             header.sh_type == SHT_REL && gelf_getrel(elf_getdata(section, NULL), i, &plain); i++)
            g_hash_table_add(words, GSIZE_TO_POINTER(plain.r_offset));
    }
    return words;
}

/* Fails for a word that is an address, which is relocated or is more than the object's size. */
static bool read_distance(struct vtables *tables, const struct vtable *table, uint64_t size,
                          uint64_t offset, int64_t *distance)
{
    Elf_Scn *section = elf_getscn(table->elf, table->symbol.st_shndx);
    uint64_t address = table->symbol.st_value + offset;
    GElf_Shdr header;

    if (offset >= table->symbol.st_size || !gelf_getshdr(section, &header) ||
        header.sh_type != SHT_PROGBITS ||
        g_hash_table_contains(relocated_words(tables, table->elf), GSIZE_TO_POINTER(address)))
        return false;

    const Elf_Data *word =
        elf_getdata_rawchunk(table->elf, (int64_t)(header.sh_offset + address - header.sh_addr),
                             tables->word_size, ELF_T_ADDR);
    if (!word)
        return false;
    *distance = tables->word_size == 8 ? *(int64_t *)word->d_buf : *(int32_t *)word->d_buf;
    return *distance > -(int64_t)size && *distance < (int64_t)size;
}

/* A table pointer points past two words: the way back to the object's start, and the address of the
 * class's type information. Without that information, the place is not found. */
bool vtables_distance(struct vtables *tables, const char *class, uint64_t size, uint64_t part,
                      uint64_t before, int64_t *distance)
{
    const struct vtable *table = g_hash_table_lookup(tables->by_class, class);
    uint64_t word = tables->word_size;
    int64_t to_top, other;

    for (uint64_t at = 0; table && at + 2 * word <= table->symbol.st_size; at += word) {
        bool is_distance = read_distance(tables, table, size, at, &to_top);

        if (!is_distance || read_distance(tables, table, size, at + word, &other))
            continue;
        if (to_top == -(int64_t)part)
            return read_distance(tables, table, size, at + 2 * word - before, distance);
    }
    return false;
}
