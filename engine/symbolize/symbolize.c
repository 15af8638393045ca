/* Names an address: its symbol, and its chain of inlined functions with their files and lines. */
#include "engine/base/log.h"
#include "engine/flow/stubs.h"
#include "engine/image/go_table.h"
#include "engine/symbolize/folded.h"
#include "engine/symbolize/lines.h"
#include "engine/symbolize/qualifiers.h"
#include "engine/symbolize/scopes.h"

#include <dwarf.h>

enum {
    BLOCK_SIZE = 64 << 10
};

struct names {
    struct pl_image *image;
    GHashTable *places[2]; /* address to struct stored_place: from symbols alone, and in full */
    GHashTable *demangled; /* by the address of the mangled name */
    GHashTable *scopes;    /* struct scope to struct named_scope */
    GHashTable *lines;     /* struct line_table, by its offset */
    struct line_sections line_sections;
    bool lines_are_damaged;
    GStringChunk *strings;
    GPtrArray *blocks; /* hold the places and named scopes, which are many and small */
    char *room, *room_end;
};

struct named_scope {
    const char *symbol;           /* for a subprogram: the one that it was named under */
    struct pl_location self;      /* its names */
    struct pl_location call_site; /* for an inlined one: the file, line and column of the call */
    struct line_origin origin;    /* for a subprogram */
};

struct stored_place {
    struct pl_place place;
    struct pl_location locations[];
};

static void *names_new(struct pl_image *image)
{
    struct names *names = g_new(struct names, 1);

    *names = (struct names){
        .image = image,
        .places = {g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)},
        .demangled = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .scopes = g_hash_table_new(NULL, NULL),
        .lines = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_line_table_free),
        .strings = g_string_chunk_new(4096),
        .blocks = g_ptr_array_new_with_free_func(g_free),
    };
    return names;
}

static void names_free(void *part)
{
    struct names *names = part;

    for (size_t i = 0; i < G_N_ELEMENTS(names->places); i++)
        g_hash_table_unref(names->places[i]);
    g_hash_table_unref(names->demangled);
    g_hash_table_unref(names->scopes);
    g_hash_table_unref(names->lines);
    g_string_chunk_free(names->strings);
    g_ptr_array_unref(names->blocks);
    g_free(names);
}

/* Zeros. size is that of a struct with pointers in it, so all stays aligned. */
static void *allocate(struct names *names, size_t size)
{
    if (size > (size_t)(names->room_end - names->room)) {
        size_t block_size = MAX(size, BLOCK_SIZE);
        names->room = g_malloc0(block_size);
        names->room_end = names->room + block_size;
        g_ptr_array_add(names->blocks, names->room);
    }
    names->room += size;
    return names->room - size;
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
static void name_function(struct names *names, Dwarf_Die *die, const char *symbol,
                          struct pl_location *location)
{
    const char *name =
        string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);

    /* gcc gives a C++ function with internal linkage only its bare name. */
    if (!name && symbol && is_mangled(symbol)) {
        g_autofree char *original = g_strndup(symbol, strcspn(symbol, "."));
        name = g_string_chunk_insert_const(names->strings, original);
    }

    const char *bare = name ? NULL : string_of(die, DW_AT_name);
    g_autofree char *qualifier = bare ? pl_function_qualifier(names->image, *die) : NULL;
    set_function(names, location, name ?: bare ?: symbol);
    if (qualifier) {
        g_autofree char *whole = g_strconcat(qualifier, bare, NULL);
        location->function = g_string_chunk_insert_const(names->strings, whole);
    }
}

static struct line_origin origin_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;

    dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &file);
    dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_line, &attribute), &line);
    return (struct line_origin){file, line};
}

static struct line_table *read_lines(struct names *names, struct unit *unit, uint64_t offset)
{
    struct pl_image *image = names->image;
    bool damaged;

    if (!g_hash_table_size(names->lines))
        names->line_sections = (struct line_sections){
            .programs = pl_image_dwarf_section(image, "line"),
            .line_strings = pl_image_dwarf_section(image, "line_str"),
            .strings = pl_image_dwarf_section(image, "str"),
            .mode_mask = image->arch ? image->arch->mode_mask : 0,
            .lowest_address = pl_lowest_code_address(image),
        };
    struct line_table *table = pl_line_table_new(
        &names->line_sections, offset, string_of(&unit->skeleton, DW_AT_comp_dir), &damaged);
    if (damaged && !names->lines_are_damaged)
        pl_warn("%s: its line table is damaged", image->path);
    names->lines_are_damaged |= damaged;
    g_hash_table_insert(names->lines, GSIZE_TO_POINTER(offset), table);
    return table;
}

/* NULL if the unit has none. */
static struct line_table *lines_of(struct names *names, struct unit *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;

    if (unit->lines ||
        dwarf_formudata(dwarf_attr(&unit->skeleton, DW_AT_stmt_list, &attribute), &offset) != 0)
        return unit->lines;
    unit->lines = g_hash_table_lookup(names->lines, GSIZE_TO_POINTER(offset));
    if (!unit->lines)
        unit->lines = read_lines(names, unit, offset);
    return unit->lines;
}

static void set_line(struct names *names, struct unit *unit, uint64_t address,
                     struct line_origin function, struct pl_location *location)
{
    struct line_table *lines = lines_of(names, unit);
    const struct line_row *row = lines ? pl_line_table_row(lines, address, function) : NULL;

    if (!row)
        return;
    location->file = pl_line_table_path(lines, row->file);
    location->line = row->line;
    location->column = row->column;
    location->discriminator = row->discriminator;
}

static void set_call_site(struct names *names, struct unit *unit, Dwarf_Die *inlined,
                          struct pl_location *location)
{
    struct line_table *lines = lines_of(names, unit);

    if (lines)
        location->file = pl_line_table_path(lines, number_of(inlined, DW_AT_call_file, UINT_MAX));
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
    named = allocate(names, sizeof(*named));
    named->symbol = symbol;
    name_function(names, &die, symbol, &named->self);
    if (scope->caller)
        set_call_site(names, unit, &die, &named->call_site);
    else
        named->origin = origin_of(&die);
    g_hash_table_insert(names->scopes, (void *)scope, named);
    return named;
}

static struct stored_place *place_new(struct names *names, const struct symbol *symbol,
                                      uint64_t address, size_t count)
{
    struct stored_place *stored =
        allocate(names, sizeof(*stored) + count * sizeof(struct pl_location));

    stored->place =
        (struct pl_place){symbol ? symbol->name : NULL, symbol ? address - symbol->address : 0,
                          count, stored->locations};
    return stored;
}

/* NULL unless Go's own table has lines for the address. */
static struct stored_place *resolve_go(struct names *names, const struct symbol *symbol,
                                       uint64_t address)
{
    const struct go_table *table = pl_image_go_table(names->image);
    struct pl_location locations[MAX_GO_INLINING];
    struct go_function function;

    if (!table || !pl_go_function_at(table, address, &function) || !function.line_map)
        return NULL;

    size_t count = pl_go_locations(table, &function, address, locations);
    struct stored_place *stored = place_new(names, symbol, address, count);
    memcpy(stored->locations, locations, count * sizeof(*locations));
    return stored;
}

static struct stored_place *resolve(struct pl_image *image, struct names *names, uint64_t address,
                                    bool with_source)
{
    const struct symbol *any = pl_image_code_symbol(image, address);
    const struct symbol *symbol = any ? pl_described_symbol(image, any) : NULL;
    struct stored_place *stored = with_source ? resolve_go(names, symbol, address) : NULL;

    if (stored)
        return stored;

    struct unit *unit = with_source ? pl_unit_at(image, address) : NULL;
    const struct scope *scope = unit ? pl_scope_at(image, unit, address) : NULL;
    struct line_origin origin = {0};
    size_t count = 1;

    for (const struct scope *outer = scope; outer && outer->caller; outer = outer->caller)
        count++;
    stored = place_new(names, symbol, address, count);

    struct pl_location *location = stored->locations;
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
        origin = named->origin;
    }
    if (unit)
        set_line(names, unit, address, origin, stored->locations);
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
