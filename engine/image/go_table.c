#include "engine/image/go_table.h"

#include "engine/base/log.h"
#include "engine/image/relocations.h"

/* The words of the runtime's moduledata, which says where the rest is. */
enum {
    MODULE_TABLE = 0,
    MODULE_INDEX_LENGTH = 17, /* and then its capacity */
    MODULE_END_OF_CODE = 21,
    MODULE_TEXT = 22,
    /* Releases add words before the one that points to the inlining trees. */
    MODULE_FIRST_TREES = 38,
    MODULE_LAST_TREES = 48,
};

static uint64_t module_word(struct pl_image *image, uint64_t module, unsigned index)
{
    return pl_image_word(image, module + (uint64_t)index * pl_image_address_size(image)).value;
}

/* A C linker may move the parts of a very large program apart, which the entries do not show. */
static bool read_module(struct pl_image *image, uint64_t module, uint64_t index_length,
                        struct go_table *table)
{
    if (!pl_go_table_read(pl_image_bytes(image, module_word(image, module, MODULE_TABLE)), table) ||
        table->function_count + 1 != index_length)
        return false;
    table->text = module_word(image, module, MODULE_TEXT);
    if (pl_go_table_end(table) != module_word(image, module, MODULE_END_OF_CODE))
        return false;
    for (unsigned i = MODULE_FIRST_TREES; i <= MODULE_LAST_TREES; i++) {
        table->inline_trees = pl_image_bytes(image, module_word(image, module, i));
        if (pl_go_inline_trees_fit(table))
            return true;
    }
    table->inline_trees = (struct cursor){0};
    pl_warn("%s: Go's inlined frames are unknown, as its tables of them were not found",
            image->path);
    return true;
}

/* The table has no section of its own in every kind of link, and moduledata has no symbol once the
 * file is stripped. It is found by the two equal numbers of a slice, which need no relocation. */
static bool search_segment(struct pl_image *image, uint64_t start, struct go_table *table)
{
    unsigned word = pl_image_address_size(image);
    uint64_t address = start + -start % word, before = 0;

    for (struct cursor rest = pl_image_bytes(image, address); cursor_left(&rest); address += word) {
        uint64_t value = cursor_number(&rest, word);
        if (value > 1 && value == before && value <= UINT32_MAX &&
            read_module(image, address - (uint64_t)(MODULE_INDEX_LENGTH + 1) * word, value, table))
            return true;
        before = value;
    }
    return false;
}

static void *table_find(struct pl_image *image)
{
    struct go_table table;
    GElf_Shdr header;

    if (!pl_elf_section(image->elf, ".go.buildinfo", &header) &&
        !pl_elf_section(image->elf, ".gopclntab", &header))
        return NULL;
    for (unsigned i = image->segments->len; i-- > 0;) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_W && search_segment(image, segment->p_vaddr, &table))
            return g_memdup2(&table, sizeof(table));
    }
    pl_warn("%s: Go's function table is not used: it is damaged, or older than Go 1.18",
            image->path);
    return NULL;
}

const struct go_table *pl_image_go_table(struct pl_image *image)
{
    static const struct image_part part = {table_find, g_free};
    return pl_image_shared_part(image, &part);
}
