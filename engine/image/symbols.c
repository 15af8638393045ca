#include "engine/image/symbols.h"

#include "engine/base/log.h"
#include "engine/base/packed.h"
#include "engine/base/sorted.h"
#include "engine/image/go_table.h"

struct loaded_symbols {
    struct symbols public;
    GBytes *mini_bytes;
    Elf *mini;
};

/* MiniDebugInfo is an xz-compressed ELF file with the symbols that stripping took. */
static void open_mini_debug(struct loaded_symbols *loaded, const struct pl_image *image)
{
    struct cursor packed = pl_section_bytes(image->elf, ".gnu_debugdata", NULL);

    if (!cursor_left(&packed))
        return;
    if ((loaded->mini_bytes = pl_unpack_file(packed.at, cursor_left(&packed))))
        loaded->mini = elf_memory((char *)g_bytes_get_data(loaded->mini_bytes, NULL),
                                  g_bytes_get_size(loaded->mini_bytes));
    else
        pl_warn("%s: its MiniDebugInfo is damaged or too large", image->path);
}

/* The ABIs give these no type, but mold makes them functions. */
static bool is_mapping_symbol(const char *name, const GElf_Sym *entry)
{
    return name[0] == '$' &&
           (GELF_ST_TYPE(entry->st_info) == STT_NOTYPE || (!entry->st_size && name[1] && !name[2]));
}

static void add_run(struct symbols *symbols, const char *name, uint64_t address)
{
    struct code_run run = {address, name[1] == 't', name[1] == 'd'};
    g_array_append_val(symbols->runs, run);
}

static void add_symbol(struct symbols *symbols, const struct pl_arch *arch, const GElf_Sym *entry,
                       const GElf_Shdr *section, struct symbol symbol)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    bool in_code = section->sh_flags & SHF_EXECINSTR;

    symbol.is_indirect = type == STT_GNU_IFUNC;
    symbol.is_function = type == STT_FUNC || symbol.is_indirect;
    if (type == STT_OBJECT || (type == STT_NOTYPE && !in_code)) {
        g_array_append_val(symbols->data, symbol);
        return;
    }
    if (type != STT_NOTYPE && !symbol.is_function)
        return;
    if (arch && symbol.is_function) {
        symbol.mode = symbol.address & arch->mode_mask;
        symbol.address -= symbol.mode;
        symbol.local_entry =
            arch->local_entry_offset ? arch->local_entry_offset(entry->st_other) : 0;
    }
    if (!symbol.has_size && symbol.address - section->sh_addr < section->sh_size)
        symbol.size = section->sh_addr + section->sh_size - symbol.address;
    if (symbol.size)
        g_array_append_val(symbols->code, symbol);
}

static void add_table(struct symbols *symbols, const struct pl_arch *arch, Elf *elf, Elf_Scn *table,
                      size_t strings)
{
    Elf_Data *data = elf_getdata(table, NULL);
    const char *file = NULL;
    GElf_Shdr section;
    GElf_Sym entry;

    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        const char *name = elf_strptr(elf, strings, entry.st_name);
        unsigned binding = GELF_ST_BIND(entry.st_info);

        if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
            file = name && name[0] ? name : NULL;
        if (!name || !name[0] || g_str_has_prefix(name, ".L") || entry.st_shndx >= SHN_LORESERVE ||
            !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &section) ||
            !(section.sh_flags & SHF_ALLOC))
            continue;
        if (is_mapping_symbol(name, &entry)) {
            if (section.sh_flags & SHF_EXECINSTR)
                add_run(symbols, name, entry.st_value);
            continue;
        }
        add_symbol(symbols, arch, &entry, &section,
                   (struct symbol){.address = entry.st_value,
                                   .size = entry.st_size,
                                   .name = name,
                                   .file = binding == STB_LOCAL ? file : NULL,
                                   .binding = binding,
                                   .index = i,
                                   .has_size = entry.st_size != 0});
    }
}

static bool add_tables(struct symbols *symbols, const struct pl_arch *arch, Elf *elf, unsigned type)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type) {
            add_table(symbols, arch, elf, section, header.sh_link);
            return true;
        }
    return false;
}

/* table may be NULL. */
static void add_go_functions(struct symbols *symbols, const struct go_table *table)
{
    struct go_function function;

    for (uint32_t i = 0; table && i < table->function_count; i++) {
        if (!pl_go_function(table, i, &function))
            continue;
        struct symbol symbol = {.address = function.entry,
                                .size = function.end - function.entry,
                                .name = function.name,
                                .binding = STB_GLOBAL,
                                .has_size = true,
                                .is_function = true};
        g_array_append_val(symbols->code, symbol);
    }
}

static int binding_rank(const struct symbol *symbol)
{
    return symbol->binding == STB_LOCAL ? 0 : symbol->binding == STB_WEAK ? 1 : 2;
}

/* Among aliases, the name that callers know comes last. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    int order = compare_addresses(a, b);

    if (!order)
        order = a->has_size - b->has_size;
    if (!order)
        order = a->is_function - b->is_function;
    if (!order && a->has_size)
        order = (a->size < b->size) - (a->size > b->size);
    if (!order)
        order = binding_rank(a) - binding_rank(b);
    if (!order)
        order = (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
    if (!order)
        order = (int)strlen(a->name) - (int)strlen(b->name);
    return order ? order : strcmp(b->name, a->name);
}

static bool covers(const struct symbol *symbol, uint64_t address)
{
    return address - symbol->address < MAX(symbol->size, 1);
}

static int32_t innermost(const GArray *symbols, int32_t index, uint64_t address)
{
    while (index >= 0 && !covers(&g_array_index(symbols, struct symbol, index), address))
        index = g_array_index(symbols, struct symbol, index).enclosing;
    return index;
}

/* Sorts, drops the labels that lie inside a symbol with a size, and ends the others at the next
 * symbol, or where an alias with a size ends. */
static void arrange(GArray *symbols)
{
    struct symbol *all = (struct symbol *)symbols->data;
    int32_t kept = 0;

    pl_sort_by_address(symbols, compare_symbols);
    for (unsigned i = 0; i < symbols->len; i++) {
        struct symbol symbol = all[i];

        for (int32_t j = kept - 1; j >= 0 && !all[j].has_size; j--) {
            uint64_t end = symbol.address - all[j].address
                               ?: symbol.has_size ? symbol.size
                                                  : UINT64_MAX;
            if (all[j].size <= end)
                break;
            all[j].size = end;
        }
        symbol.enclosing = innermost(symbols, kept - 1, symbol.address);
        if (symbol.has_size || symbol.enclosing < 0 || !all[symbol.enclosing].has_size)
            all[kept++] = symbol;
    }
    g_array_set_size(symbols, kept);
}

static void *symbols_load(struct pl_image *image)
{
    struct loaded_symbols *loaded = g_new0(struct loaded_symbols, 1);
    struct symbols *symbols = &loaded->public;
    const struct pl_arch *arch = image->arch;

    symbols->code = g_array_new(FALSE, FALSE, sizeof(struct symbol));
    symbols->data = g_array_new(FALSE, FALSE, sizeof(struct symbol));
    symbols->runs = g_array_new(FALSE, FALSE, sizeof(struct code_run));
    if (!add_tables(symbols, arch, image->elf, SHT_SYMTAB) &&
        !add_tables(symbols, arch, pl_image_debug_elf(image), SHT_SYMTAB)) {
        open_mini_debug(loaded, image);
        add_tables(symbols, arch, loaded->mini, SHT_SYMTAB);
        add_go_functions(symbols, pl_image_go_table(image));
    }
    add_tables(symbols, arch, image->elf, SHT_DYNSYM);
    arrange(symbols->code);
    arrange(symbols->data);
    pl_sort_by_address(symbols->runs, NULL);
    return loaded;
}

static void symbols_free(void *part)
{
    struct loaded_symbols *loaded = part;

    g_array_unref(loaded->public.code);
    g_array_unref(loaded->public.data);
    g_array_unref(loaded->public.runs);
    elf_end(loaded->mini);
    g_clear_pointer(&loaded->mini_bytes, g_bytes_unref);
    g_free(loaded);
}

const struct symbols *pl_image_symbols(struct pl_image *image)
{
    static const struct image_part part = {symbols_load, symbols_free};
    return pl_image_shared_part(image, &part);
}

const struct symbol *pl_symbol_at(const GArray *symbols, uint64_t address)
{
    int32_t index = innermost(symbols, (int32_t)sorted_count_up_to(symbols, address) - 1, address);
    return index < 0 ? NULL : &g_array_index(symbols, struct symbol, index);
}

const char *pl_indirect_function_name(const struct symbols *symbols, uint64_t address)
{
    for (unsigned i = sorted_count_up_to(symbols->code, address); i-- > 0;) {
        const struct symbol *symbol = &g_array_index(symbols->code, struct symbol, i);
        if (symbol->address != address)
            break;
        if (symbol->is_indirect)
            return symbol->name;
    }
    return NULL;
}

/* Go's objects have no mapping symbols, so a run ends where a function starts. */
static const struct code_run *run_at(const struct symbols *symbols, uint64_t address)
{
    const struct code_run *run = sorted_floor(symbols->runs, address);
    const struct symbol *symbol = run ? sorted_floor(symbols->code, address) : NULL;

    return symbol && symbol->is_function && symbol->has_size && symbol->address > run->address &&
                   (run->is_data || run->mode != symbol->mode)
               ? NULL
               : run;
}

bool pl_image_is_data(struct pl_image *image, uint64_t address)
{
    const struct code_run *run = run_at(pl_image_symbols(image), address);
    return run && run->is_data;
}

uint8_t pl_image_mode_at(struct pl_image *image, uint64_t address)
{
    if (!image->arch || !image->arch->mode_mask)
        return 0;

    const struct symbols *symbols = pl_image_symbols(image);
    const struct code_run *run = run_at(symbols, address);
    const struct symbol *symbol = sorted_floor(symbols->code, address);
    if (run && !run->is_data)
        return run->mode;
    return symbol && symbol->is_function ? symbol->mode
                                         : image->header.e_entry & image->arch->mode_mask;
}
