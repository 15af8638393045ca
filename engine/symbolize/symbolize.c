/* Names an address: its symbol, and its chain of inlined functions with their files and lines. */
#include "engine/image/symbols.h"
#include "engine/symbolize/scopes.h"

#include <dwarf.h>

struct names {
    GHashTable *places[2]; /* address to struct stored_place: from symbols alone, and in full */
    GHashTable *demangled; /* by the address of the mangled name */
    GHashTable *paths;     /* by the address of the name that libdw gives */
    GHashTable *scopes;    /* struct scope to struct named_scope */
    GStringChunk *strings;
};

struct named_scope {
    const char *symbol;           /* for a subprogram: the one that it was named under */
    struct pl_location self;      /* its names */
    struct pl_location call_site; /* for an inlined one: the file, line and column of the call */
};

struct stored_place {
    struct pl_place place;
    struct pl_location locations[];
};

static void *names_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct names *names = g_new(struct names, 1);

    for (size_t i = 0; i < G_N_ELEMENTS(names->places); i++)
        names->places[i] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    names->demangled = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    names->paths = g_hash_table_new(NULL, NULL);
    names->scopes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    names->strings = g_string_chunk_new(4096);
    return names;
}

static void names_free(void *part)
{
    struct names *names = part;

    for (size_t i = 0; i < G_N_ELEMENTS(names->places); i++)
        g_hash_table_unref(names->places[i]);
    g_hash_table_unref(names->demangled);
    g_hash_table_unref(names->paths);
    g_hash_table_unref(names->scopes);
    g_string_chunk_free(names->strings);
    g_free(names);
}

static bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

static void set_function(struct names *names, struct pl_location *location, const char *name)
{
    location->function = location->mangled = name;
    if (!name || !is_mangled(name))
        return;

    char *readable = g_hash_table_lookup(names->demangled, name);
    if (!readable) {
        /* A symbol's version, or "@plt", is no part of the mangling. */
        g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
        g_autofree char *demangled = pl_demangle(bare);
        readable = g_strconcat(demangled, name + strlen(bare), NULL);
        g_hash_table_insert(names->demangled, (char *)name, readable);
    }
    location->function = readable;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static unsigned number_of(Dwarf_Die *die, unsigned name, unsigned absent)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : absent;
}

/* symbol is that of the code, for a function that is not inlined. */
static const char *function_name(struct names *names, Dwarf_Die *die, const char *symbol)
{
    const char *name = string_of(die, DW_AT_linkage_name);

    if (!name)
        name = string_of(die, DW_AT_MIPS_linkage_name);
    if (name)
        return name;
    /* gcc gives a C++ function with internal linkage only its bare name. */
    if (symbol && is_mangled(symbol)) {
        g_autofree char *original = g_strndup(symbol, strcspn(symbol, "."));
        return g_string_chunk_insert_const(names->strings, original);
    }
    name = string_of(die, DW_AT_name);
    return name ? name : symbol;
}

static const char *full_path(struct names *names, struct unit *unit, const char *name)
{
    if (!name || name[0] == '/')
        return name;

    char *path = g_hash_table_lookup(names->paths, name);
    if (path)
        return path;
    /* libdw has already put the unit's folder before the files that lie directly in it. */
    const char *folder = string_of(&unit->skeleton, DW_AT_comp_dir);
    if (!folder || !folder[0] || (g_str_has_prefix(name, folder) && name[strlen(folder)] == '/'))
        folder = "";
    g_autofree char *joined = g_build_filename(folder, name, NULL);
    path = g_string_chunk_insert_const(names->strings, joined);
    g_hash_table_insert(names->paths, (char *)name, path);
    return path;
}

static void set_line(struct names *names, struct unit *unit, uint64_t address,
                     struct pl_location *location)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->skeleton, address);
    int line = 0, column = 0;

    if (!row)
        return;
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &column);
    dwarf_linediscriminator(row, &location->discriminator);
    location->file = full_path(names, unit, dwarf_linesrc(row, NULL, NULL));
    location->line = line;
    location->column = column;
}

static void set_call_site(struct names *names, struct unit *unit, Dwarf_Die *inlined,
                          struct pl_location *location)
{
    unsigned file = number_of(inlined, DW_AT_call_file, UINT_MAX);
    Dwarf_Files *files;
    Dwarf_Half version;

    /* Before DWARF 5, file 0 is none. */
    dwarf_cu_info(unit->skeleton.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    if ((file || version >= 5) && dwarf_getsrcfiles(&unit->skeleton, &files, NULL) == 0)
        location->file = full_path(names, unit, dwarf_filesrc(files, file, NULL, NULL));
    location->line = number_of(inlined, DW_AT_call_line, 0);
    location->column = number_of(inlined, DW_AT_call_column, 0);
}

static const struct named_scope *name_scope(struct names *names, struct unit *unit,
                                            const struct scope *scope, const char *symbol)
{
    struct named_scope *named = g_hash_table_lookup(names->scopes, scope);
    Dwarf_Die die = scope->die;

    if (named && named->symbol == symbol)
        return named;
    named = g_new0(struct named_scope, 1);
    named->symbol = symbol;
    set_function(names, &named->self, function_name(names, &die, symbol));
    if (scope->caller)
        set_call_site(names, unit, &die, &named->call_site);
    g_hash_table_insert(names->scopes, (void *)scope, named);
    return named;
}

static struct stored_place *resolve(struct pl_image *image, struct names *names, uint64_t address,
                                    bool with_source)
{
    const struct symbol *symbol = pl_symbol_at(pl_image_symbols(image)->code, address);
    struct unit *unit = with_source ? pl_unit_at(image, address) : NULL;
    const struct scope *scope = unit ? pl_scope_at(image, unit, address) : NULL;
    size_t count = 1;

    for (const struct scope *outer = scope; outer && outer->caller; outer = outer->caller)
        count++;
    struct stored_place *stored = g_malloc0(sizeof(*stored) + count * sizeof(struct pl_location));
    struct pl_location *location = stored->locations;
    stored->place = (struct pl_place){symbol ? symbol->name : NULL,
                                      symbol ? address - symbol->address : 0, count, location};
    if (unit)
        set_line(names, unit, address, location);
    if (!scope)
        set_function(names, location, stored->place.symbol);
    for (; scope; scope = scope->caller) {
        const struct named_scope *named =
            name_scope(names, unit, scope, scope->caller ? NULL : stored->place.symbol);
        location->function = named->self.function;
        location->mangled = named->self.mangled;
        location->inlined = scope->caller != NULL;
        if (scope->caller)
            *++location = named->call_site;
    }
    return stored;
}

static const struct pl_place *place_of(struct pl_image *image, uint64_t address, bool with_source)
{
    static const struct image_part part = {names_new, names_free};
    struct names *names = pl_image_part(image, &part);
    struct stored_place *stored =
        g_hash_table_lookup(names->places[with_source], GSIZE_TO_POINTER(address));

    if (!stored) {
        stored = resolve(image, names, address, with_source);
        g_hash_table_insert(names->places[with_source], GSIZE_TO_POINTER(address), stored);
    }
    return &stored->place;
}

const struct pl_place *pl_image_symbolize(struct pl_image *image, uint64_t address)
{
    return place_of(image, address, true);
}

const struct pl_place *pl_image_symbol_place(struct pl_image *image, uint64_t address)
{
    return place_of(image, address, false);
}

const struct pl_place *pl_frame_place(const struct pl_frame *frame, bool with_source)
{
    static const struct pl_location nowhere;
    static const struct pl_place unknown = {.count = 1, .locations = &nowhere};

    if (!frame->image)
        return &unknown;
    return place_of(frame->image, frame->image_address - frame->is_return_address, with_source);
}
