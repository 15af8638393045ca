#include "harness/truth/modules.h"

#include "harness/support/text.h"
#include "harness/truth/debug_file.h"
#include "harness/truth/elf_file.h"

#include <dwarf.h>

/* Each process has a chain of these, the latest first, which its children share. */
struct loading {
    const struct loading *earlier;
    struct module *module; /* NULL for other code, which may replace the program's own */
    uint64_t start, end, bias;
};

struct modules {
    const struct pl_arch *arch;
    struct declared_types *types;
    GHashTable *by_path, *latest, *files;
    GPtrArray *all, *loadings;
};

/* How far back a variable that holds an address is looked for, past those that share its bytes. */
enum {
    MAX_NEIGHBOURS = 64
};

static void module_free(void *data)
{
    struct module *module = data;

    locals_free(module->locals);
    debug_units_close(module->units);
    elf_end(module->elf);
    g_array_unref(module->dies);
    g_clear_pointer(&module->fixed[0], g_array_unref);
    g_clear_pointer(&module->fixed[1], g_array_unref);
    g_hash_table_unref(module->symbols);
    g_free(module->path);
    g_free(module);
}

struct modules *modules_new(const struct pl_arch *arch, struct declared_types *types)
{
    struct modules *modules = g_new(struct modules, 1);

    *modules = (struct modules){
        .arch = arch,
        .types = types,
        .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .latest = g_hash_table_new(NULL, NULL),
        .files = elf_cache_new(),
        .all = g_ptr_array_new_with_free_func(module_free),
        .loadings = g_ptr_array_new_with_free_func(g_free),
    };
    return modules;
}

void modules_free(struct modules *modules)
{
    g_hash_table_unref(modules->by_path);
    g_hash_table_unref(modules->latest);
    g_hash_table_unref(modules->files);
    g_ptr_array_unref(modules->all);
    g_ptr_array_unref(modules->loadings);
    g_free(modules);
}

static int by_start(const void *left, const void *right)
{
    const struct variable_place *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static GArray *places_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct variable_place));
}

static void add_symbol(struct module *module, struct vtables *tables, const char *versioned,
                       const GElf_Sym *symbol)
{
    char *name = g_strndup(versioned, strcspn(versioned, "@"));
    void *other;

    vtables_add(tables, module->elf, name, symbol);
    bool is_repeated = g_hash_table_lookup_extended(module->symbols, name, NULL, &other) &&
                       (!other || ((GElf_Sym *)other)->st_value != symbol->st_value);
    g_hash_table_insert(module->symbols, name,
                        is_repeated ? NULL : g_memdup2(symbol, sizeof(*symbol)));
}

static void read_symbols(struct module *module, struct vtables *tables)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    module->symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            const char *name = elf_strptr(module->elf, header.sh_link, symbol.st_name);
            unsigned type = GELF_ST_TYPE(symbol.st_info);

            if (name && symbol.st_shndx && symbol.st_size &&
                (type == STT_OBJECT || type == STT_TLS))
                add_symbol(module, tables, name, &symbol);
        }
    }
}

static struct module *open_module(struct modules *modules, const char *path)
{
    struct pl_error ignored;
    struct debug_units *units = debug_units_open(path);
    Elf *elf = units ? open_elf(path, &ignored) : NULL;
    GElf_Phdr segment;

    if (!elf) {
        debug_units_close(units);
        return NULL;
    }
    struct module *module = g_new(struct module, 1);
    *module = (struct module){.path = g_strdup(path),
                              .elf = elf,
                              .units = units,
                              .dies = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)),
                              .start = UINT64_MAX};
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_TLS)
            module->thread_image = segment.p_vaddr;
        if (segment.p_type == PT_LOAD) {
            module->start = MIN(module->start, segment.p_vaddr);
            module->end = MAX(module->end, segment.p_vaddr + segment.p_memsz);
        }
    }
    module->locals = locals_new(modules->arch, module->path, elf, units, modules->types);
    read_symbols(module, declared_vtables(modules->types));
    declared_types_add(modules->types, units, module->dies);
    g_ptr_array_add(modules->all, module);
    return module;
}

const struct loading *modules_loaded(const struct modules *modules, int32_t pid)
{
    return g_hash_table_lookup(modules->latest, GINT_TO_POINTER(pid));
}

void modules_follow(struct modules *modules, const struct truth_record *record)
{
    void *module;

    if (record->kind == TRUTH_FORK)
        g_hash_table_insert(modules->latest, GINT_TO_POINTER(record->pid),
                            (void *)modules_loaded(modules, record->parent_pid));
    if (record->kind != TRUTH_MAP)
        return;

    struct loading loading = {modules_loaded(modules, record->pid), NULL, record->address,
                              record->address + record->size, 0};
    const struct elf_file *file =
        record->text[0] ? elf_cache_get(modules->files, record->text) : NULL;
    if (!g_hash_table_lookup_extended(modules->by_path, record->text, NULL, &module)) {
        bool is_own = !is_system_library(record->text);
        module = file && file->arch == modules->arch && is_own ? open_module(modules, record->text)
                                                               : NULL;
        g_hash_table_insert(modules->by_path, g_strdup(record->text), module);
    }
    if (module &&
        elf_file_bias(file, record->address, record->size, record->offset, &loading.bias)) {
        loading.module = module;
        loading.start = loading.module->start + loading.bias;
        loading.end = loading.module->end + loading.bias;
    }
    struct loading *kept = g_memdup2(&loading, sizeof(loading));
    g_ptr_array_add(modules->loadings, kept);
    g_hash_table_insert(modules->latest, GINT_TO_POINTER(record->pid), kept);
}

const GPtrArray *modules_all(const struct modules *modules)
{
    return modules->all;
}

struct module *module_at(const struct loading *loaded, uint64_t *address)
{
    while (loaded && (*address < loaded->start || *address >= loaded->end))
        loaded = loaded->earlier;
    if (!loaded)
        return NULL;
    *address -= loaded->bias;
    return loaded->module;
}

static bool read_constant(Dwarf_Attribute *location, const Dwarf_Op *operation, uint64_t *value)
{
    Dwarf_Attribute indexed;

    *value = operation->number;
    switch (operation->atom) {
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return dwarf_getlocation_attr(location, operation, &indexed) == 0 &&
               dwarf_formaddr(&indexed, value) == 0;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return dwarf_getlocation_attr(location, operation, &indexed) == 0 &&
               dwarf_formudata(&indexed, value) == 0;
    default:
        return operation->atom == DW_OP_addr || operation->atom == DW_OP_const4u ||
               operation->atom == DW_OP_const8u;
    }
}

/* Some compilers give a thread-local no location or a false one, and another file's variable that
 * the linker has copied into this one has only a declaration. The symbol tells where each is. */
static bool add_by_symbol(struct modules *modules, struct module *module, Dwarf_Die *die)
{
    struct variable_place variable = {
        .name = die_text(die, DW_AT_name), .identity = die->addr, .is_sure = true};
    const GElf_Sym *symbol = g_hash_table_lookup(
        module->symbols, die_text(die, DW_AT_linkage_name) ?: variable.name ?: "");
    bool is_thread_local = symbol && GELF_ST_TYPE(symbol->st_info) == STT_TLS;

    if (!symbol || (!is_thread_local && !die_flag(die, DW_AT_external)))
        return false;
    variable.type = declared_type_of(modules->types, die);
    variable.start = symbol->st_value;
    variable.size = symbol->st_size;
    if (variable.size == variable.type->size)
        g_array_append_val(module->fixed[is_thread_local], variable);
    return variable.size == variable.type->size;
}

static void add_fixed(struct modules *modules, struct module *module, Dwarf_Die *die)
{
    struct variable_place variable = {.identity = die->addr, .is_sure = true};
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;

    if (!dwarf_attr(die, DW_AT_location, &location)) {
        add_by_symbol(modules, module, die);
        return;
    }
    if (dwarf_getlocation(&location, &operations, &count) != 0 || count < 1 || count > 2 ||
        !read_constant(&location, operations, &variable.start))
        return;
    uint8_t last = operations[count - 1].atom;
    bool is_thread_local = last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address;

    if (is_thread_local && add_by_symbol(modules, module, die))
        return;
    /* A variable that the linker discards has the address 0, and no symbol. */
    if (!variable.start || (is_thread_local ? die_text(die, DW_AT_linkage_name) != NULL
                                            : count == 2 && last != DW_OP_plus_uconst))
        return;
    if (last == DW_OP_plus_uconst)
        variable.start += operations[1].number;
    variable.type = declared_type_of(modules->types, die);
    variable.size = variable.type->size;
    variable.name = die_text(die, DW_AT_name);
    /* rustc declares its virtual tables as structs, and the pointers to them as arrays. */
    if (variable.size && !g_str_has_suffix(variable.name ?: "", "{vtable}"))
        g_array_append_val(module->fixed[is_thread_local], variable);
}

static void find_places(const GArray *places, uint64_t address, GArray *found)
{
    const struct variable_place *all = (const struct variable_place *)places->data;
    unsigned low = 0;

    for (unsigned high = places->len; low < high;) {
        unsigned middle = (low + high) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (unsigned i = low; i-- > 0 && low - i <= MAX_NEIGHBOURS;)
        if (address - all[i].start < all[i].size)
            g_array_append_val(found, all[i]);
}

void module_variables_at(struct modules *modules, struct module *module, bool is_thread_local,
                         uint64_t address, GArray *variables)
{
    if (!module->fixed[0]) {
        module->fixed[0] = places_new();
        module->fixed[1] = places_new();
        for (unsigned i = 0; i < module->dies->len; i++)
            add_fixed(modules, module, &g_array_index(module->dies, Dwarf_Die, i));
        g_array_sort(module->fixed[0], by_start);
        g_array_sort(module->fixed[1], by_start);
    }
    find_places(module->fixed[is_thread_local], address, variables);
}
