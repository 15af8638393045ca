#include "engine/types/model/catalog.h"

#include "engine/base/sorted.h"
#include "engine/image/split_units.h"
#include "engine/image/symbols.h"
#include "engine/symbolize/scopes.h"
#include "engine/types/model/dies.h"
#include "engine/types/model/locations.h"

struct placed {
    uint64_t address;
    Dwarf_Die die;
};

/* DIEs with one name form a chain. */
struct named {
    Dwarf_Die die;
    unsigned next; /* an index plus 1, or 0 */
};

/* What one walk of the debug info found. */
struct die_index {
    GArray *variables[STORAGE_COUNT]; /* struct placed, in order */
    GArray *named;
    GHashTable *symbols; /* the name of a variable or function, to the head of its chain */
    GHashTable *tags;    /* the same for definitions of types */
    GPtrArray *structs;  /* made on first use */
    bool is_of_one_unit; /* then its symbols include the static ones */
    bool is_shared;      /* by all handles, so that only the addresses of its DIEs may be used */
};

struct catalog {
    const struct die_index *whole;
    GHashTable *units;       /* a unit's root, to its struct die_index */
    GHashTable *definitions; /* a type's name, to its definition or NULL */
    GArray *thread_symbols;  /* struct symbol, by offset in the thread-local block */
};

static struct die_index *listing_new(void)
{
    struct die_index *listing = g_new0(struct die_index, 1);

    for (int i = 0; i < STORAGE_COUNT; i++)
        listing->variables[i] = g_array_new(FALSE, FALSE, sizeof(struct placed));
    listing->named = g_array_new(FALSE, FALSE, sizeof(struct named));
    listing->symbols = g_hash_table_new(g_str_hash, g_str_equal);
    listing->tags = g_hash_table_new(g_str_hash, g_str_equal);
    return listing;
}

static void listing_free(void *data)
{
    struct die_index *listing = data;

    if (!listing)
        return;
    for (int i = 0; i < STORAGE_COUNT; i++)
        g_array_unref(listing->variables[i]);
    g_array_unref(listing->named);
    g_hash_table_unref(listing->symbols);
    g_hash_table_unref(listing->tags);
    g_clear_pointer(&listing->structs, g_ptr_array_unref);
    g_free(listing);
}

static void add_named(struct die_index *listing, GHashTable *table, const char *name,
                      Dwarf_Die *die)
{
    if (!name)
        return;
    struct named named = {*die, GPOINTER_TO_UINT(g_hash_table_lookup(table, name))};
    g_array_append_val(listing->named, named);
    g_hash_table_insert(table, (char *)name, GUINT_TO_POINTER(listing->named->len));
}

static void add_symbol(struct die_index *listing, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    if (!listing->is_of_one_unit && !dwarf_hasattr(die, DW_AT_external))
        return;
    const char *name = dwarf_formstring(dwarf_attr(die, DW_AT_linkage_name, &attribute))
                           ?: dwarf_formstring(dwarf_attr(die, DW_AT_name, &attribute));
    if (name && !g_hash_table_contains(listing->symbols, name))
        add_named(listing, listing->symbols, name, die);
}

static void add_variable(struct die_index *listing, Dwarf_Die *die)
{
    struct placed placed = {.die = *die};
    bool is_thread_local;

    if (pl_fixed_location(die, &placed.address, &is_thread_local))
        g_array_append_val(listing->variables[is_thread_local], placed);
    add_symbol(listing, die);
}

struct catalog_walk {
    struct die_index *listing;
    bool into_functions;
    bool into_types;
};

static void list_children(const struct catalog_walk *walk, Dwarf_Die *parent, unsigned depth)
{
    if (depth > MAX_TYPE_DEPTH)
        return;
    FOR_EACH_CHILD (die, parent) {
        int tag = dwarf_tag(&die);
        bool enter = tag == DW_TAG_namespace || tag == DW_TAG_lexical_block;

        if (tag == DW_TAG_variable) {
            add_variable(walk->listing, &die);
        } else if (tag == DW_TAG_subprogram) {
            add_symbol(walk->listing, &die);
            enter = walk->into_functions;
        } else if (tag_is_aggregate(tag) && !dwarf_hasattr(&die, DW_AT_declaration)) {
            add_named(walk->listing, walk->listing->tags, dwarf_diename(&die) ?: "", &die);
            enter = walk->into_types;
        } else if (tag == DW_TAG_typedef && walk->into_functions) {
            /* Reading it gives a struct that has no tag its name. */
            add_named(walk->listing, walk->listing->tags, "", &die);
        }
        if (enter)
            list_children(walk, &die, depth + 1);
    }
}

static void list_unit(struct die_index *listing, Dwarf_Die *unit, bool into_functions)
{
    struct catalog_walk walk = {listing, into_functions, !pl_die_is_plain_c(unit)};
    list_children(&walk, unit, 0);
}

static struct die_index *finish(struct die_index *listing)
{
    for (int i = 0; i < STORAGE_COUNT; i++)
        g_array_sort(listing->variables[i], compare_addresses);
    return listing;
}

static void list_globals(void *listing, Dwarf_Die *unit)
{
    list_unit(listing, unit, false);
}

static void *catalog_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct catalog *catalog = g_new0(struct catalog, 1);

    catalog->units = g_hash_table_new_full(NULL, NULL, NULL, listing_free);
    catalog->definitions = g_hash_table_new(NULL, NULL);
    return catalog;
}

static void catalog_free(void *part)
{
    struct catalog *catalog = part;

    g_hash_table_unref(catalog->units);
    g_hash_table_unref(catalog->definitions);
    g_clear_pointer(&catalog->thread_symbols, g_array_unref);
    g_free(catalog);
}

static struct catalog *catalog_of(struct pl_image *image)
{
    static const struct image_part part = {catalog_new, catalog_free};
    return pl_image_part(image, &part);
}

static void *list_whole(struct pl_image *image)
{
    struct die_index *listing = listing_new();

    pl_visit_units(image, list_globals, listing);
    return finish(listing);
}

static void *list_for_all(struct pl_image *image)
{
    struct die_index *listing = list_whole(image);

    listing->is_shared = true;
    return listing;
}

/* The handles of an image see its DWARF at the same addresses, but each opens its own split units.
 * Looking for those also makes libdw learn of every unit, which own_die() relies on. */
static const struct die_index *whole_listing(struct pl_image *image)
{
    static const struct image_part own = {list_whole, listing_free};
    static const struct image_part shared = {list_for_all, listing_free};
    struct catalog *catalog = catalog_of(image);

    if (!catalog->whole)
        catalog->whole = pl_has_split_units(image) ? pl_image_part(image, &own)
                                                   : pl_image_shared_part(image, &shared);
    return catalog->whole;
}

static Dwarf_Die own_die(struct pl_image *image, const struct die_index *listing, Dwarf_Die die)
{
    if (listing->is_shared)
        dwarf_die_addr_die(pl_image_dwarf(image), die.addr, &die);
    return die;
}

static struct die_index *unit_listing(struct pl_image *image, Dwarf_Die *unit)
{
    GHashTable *units = catalog_of(image)->units;
    struct die_index *listing = g_hash_table_lookup(units, unit->addr);

    if (!listing) {
        listing = listing_new();
        listing->is_of_one_unit = true;
        list_unit(listing, unit, true);
        g_hash_table_insert(units, unit->addr, finish(listing));
    }
    return listing;
}

static struct named *named_at(const struct die_index *listing, unsigned link)
{
    return link ? &g_array_index(listing->named, struct named, link - 1) : NULL;
}

static struct named *find_named(const struct die_index *listing, GHashTable *table,
                                const char *name)
{
    return named_at(listing, GPOINTER_TO_UINT(g_hash_table_lookup(table, name)));
}

/* An object can be larger than its type, where that ends in a flexible array. */
static bool find_placed(struct pl_image *image, const struct die_index *listing,
                        enum storage storage, uint64_t address, struct global *global)
{
    struct placed *placed = sorted_floor(listing->variables[storage], address);

    /* A linker leaves what it discards at address 0. */
    if (!placed || (!placed->address && storage == STORAGE_STATIC))
        return false;

    Dwarf_Die die = own_die(image, listing, placed->die);
    *global = (struct global){placed->address, dwarf_diename(&die), pl_type_of(image, &die)};
    if (address - global->address < (uint64_t)global->type->size)
        return true;

    const struct symbol *symbol =
        storage == STORAGE_STATIC ? pl_symbol_at(pl_image_symbols(image)->data, address) : NULL;
    return symbol && symbol->address == global->address;
}

const struct pl_type *pl_catalog_declared(struct pl_image *image, const char *symbol)
{
    const struct die_index *listing = whole_listing(image);
    g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
    struct named *named = find_named(listing, listing->symbols, bare);

    if (!named)
        return NULL;

    Dwarf_Die die = own_die(image, listing, named->die);
    return dwarf_tag(&die) == DW_TAG_subprogram ? pl_type_from(image, &die)
                                                : pl_type_of(image, &die);
}

/* Some compilers give a thread-local variable no location, so it too may have only its name. */
static const struct pl_type *type_of_symbol(struct pl_image *image, Dwarf_Die *unit,
                                            const struct symbol *symbol, enum storage storage)
{
    if (symbol->binding == STB_LOCAL && storage == STORAGE_THREAD && unit) {
        const struct die_index *listing = unit_listing(image, unit);
        g_autofree char *bare = g_strndup(symbol->name, strcspn(symbol->name, "."));
        struct named *named = find_named(listing, listing->symbols, bare);
        const struct pl_type *type = named ? pl_type_of(image, &named->die) : NULL;

        if (type && (uint64_t)type->size == symbol->size)
            return type;
    }
    return pl_catalog_declared(image, symbol->name);
}

static void add_thread_symbols(GArray *symbols, Elf *elf)
{
    GElf_Shdr header;
    GElf_Sym entry;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &entry); i++) {
            struct symbol symbol = {.address = entry.st_value,
                                    .size = entry.st_size,
                                    .name = elf_strptr(elf, header.sh_link, entry.st_name),
                                    .binding = GELF_ST_BIND(entry.st_info),
                                    .has_size = true,
                                    .enclosing = -1};
            if (GELF_ST_TYPE(entry.st_info) == STT_TLS && entry.st_shndx && symbol.size &&
                symbol.name)
                g_array_append_val(symbols, symbol);
        }
    }
}

static const GArray *thread_symbols(struct pl_image *image)
{
    struct catalog *catalog = catalog_of(image);

    if (!catalog->thread_symbols) {
        catalog->thread_symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
        add_thread_symbols(catalog->thread_symbols, image->elf);
        add_thread_symbols(catalog->thread_symbols, pl_image_debug_elf(image));
        g_array_sort(catalog->thread_symbols, compare_addresses);
    }
    return catalog->thread_symbols;
}

bool pl_catalog_global(struct pl_image *image, Dwarf_Die *unit, enum storage storage,
                       uint64_t address, struct global *global)
{
    if (find_placed(image, whole_listing(image), storage, address, global))
        return true;

    const struct symbol *symbol = pl_symbol_at(
        storage == STORAGE_STATIC ? pl_image_symbols(image)->data : thread_symbols(image), address);
    if (!symbol)
        return false;
    if (unit && find_placed(image, unit_listing(image, unit), storage, address, global))
        return true;
    *global = (struct global){symbol->address, symbol->name,
                              type_of_symbol(image, unit, symbol, storage)};
    return global->type != NULL;
}

const struct pl_type *pl_catalog_function(struct pl_image *image, uint64_t address)
{
    struct unit *unit = pl_unit_at(image, address);
    const struct scope *scope = unit ? pl_scope_at(image, unit, address) : NULL;

    while (scope && scope->caller)
        scope = scope->caller;
    return scope ? pl_type_from(image, (Dwarf_Die *)&scope->die) : NULL;
}

/* Definitions from one line of source with one size are taken to be the same without reading. */
static bool look_alike(Dwarf_Die *a, Dwarf_Die *b)
{
    int line_a = 0, line_b = 1;

    dwarf_decl_line(a, &line_a);
    dwarf_decl_line(b, &line_b);
    return line_a == line_b && dwarf_bytesize(a) == dwarf_bytesize(b);
}

/* C++ lets a class be declared as a struct. */
static const char *without_keyword(const struct pl_type *type)
{
    return strchr(pl_type_name(type), ' ') ?: "";
}

static const struct pl_type *find_definition(const struct pl_type *declaration)
{
    const struct die_index *listing = whole_listing(declaration->image);
    const char *tag = dwarf_diename((Dwarf_Die *)&declaration->die);
    const struct pl_type *found = NULL;

    for (struct named *named = tag ? find_named(listing, listing->tags, tag) : NULL; named;
         named = named_at(listing, named->next)) {
        Dwarf_Die die = own_die(declaration->image, listing, named->die);
        if (found && look_alike((Dwarf_Die *)&found->die, &die))
            continue;
        const struct pl_type *type = pl_type_from(declaration->image, &die);
        if (type->kind != declaration->kind ||
            strcmp(without_keyword(type), without_keyword(declaration)) != 0)
            continue;
        if (found && !pl_type_same(found, type))
            return NULL;
        found = type;
    }
    return found;
}

const struct pl_type *pl_catalog_definition(const struct pl_type *declaration)
{
    GHashTable *definitions = catalog_of(declaration->image)->definitions;
    char *name = (char *)pl_type_name(declaration);
    void *found = NULL;

    if (!g_hash_table_lookup_extended(definitions, name, NULL, &found)) {
        g_hash_table_insert(definitions, name, NULL);
        found = (void *)find_definition(declaration);
        g_hash_table_insert(definitions, name, found);
    }
    return found;
}

const GPtrArray *pl_catalog_structs(struct pl_image *image, Dwarf_Die *unit)
{
    struct die_index *listing = unit_listing(image, unit);

    if (listing->structs)
        return listing->structs;
    listing->structs = g_ptr_array_new();
    for (unsigned i = 1; i <= listing->named->len; i++) {
        Dwarf_Die *die = &named_at(listing, i)->die;
        int tag = dwarf_tag(die);

        if (tag == DW_TAG_typedef)
            pl_type_from(image, die);
        else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            g_ptr_array_add(listing->structs, (void *)pl_type_from(image, die));
    }
    return listing->structs;
}
