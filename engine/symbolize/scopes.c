#include "engine/symbolize/scopes.h"

#include "engine/base/log.h"
#include "engine/base/sorted.h"
#include "engine/image/split_units.h"
#include "engine/image/symbols.h"

#include <dwarf.h>

enum {
    FUNCTION_ALIGNMENT = 16
};

/* A range of addresses that belongs to a unit or a scope. */
struct scope_span {
    uint64_t start, end;
    unsigned depth;
    void *owner;
};

struct unit_index {
    Dwarf *dwarf;
    GPtrArray *units;
    GArray *spans;
};

/* It puts them at 0 or 1. Firmware, whose headers are not loaded, may really start at 0. */
uint64_t pl_lowest_code_address(const struct pl_image *image)
{
    const GElf_Phdr *first = (const GElf_Phdr *)image->segments->data;

    return image->segments->len && first->p_vaddr == 0 && first->p_offset != 0 ? 0 : 2;
}

static void add_span(const struct pl_image *image, GArray *spans, struct scope_span span)
{
    uint64_t mode_mask = image->arch ? image->arch->mode_mask : 0;

    if (span.start < pl_lowest_code_address(image))
        return;
    span.start &= ~mode_mask;
    span.end &= ~mode_mask;
    if (span.start < span.end)
        g_array_append_val(spans, span);
}

static bool add_spans(const struct pl_image *image, GArray *spans, Dwarf_Die *die, unsigned depth,
                      void *owner)
{
    unsigned before = spans->len;
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        add_span(image, spans, (struct scope_span){start, end, depth, owner});
    return spans->len > before;
}

static int compare_depths(const void *left, const void *right)
{
    const struct scope_span *a = left, *b = right;
    return (int)a->depth - (int)b->depth;
}

/* Turns nested spans, which it frees, into disjoint ones, each owned by the innermost. */
static GArray *flatten(GArray *nested)
{
    GArray *flat = g_array_sized_new(FALSE, FALSE, sizeof(struct scope_span), nested->len);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    uint64_t done = 0;

    pl_sort_by_address(nested, compare_depths);
    for (unsigned i = 0; i <= nested->len; i++) {
        struct scope_span *next =
            i < nested->len ? &g_array_index(nested, struct scope_span, i) : NULL;
        uint64_t until = next ? next->start : UINT64_MAX;

        while (open->len && done < until) {
            const struct scope_span *top = open->pdata[open->len - 1];
            struct scope_span piece = {done, MIN(top->end, until), 0, top->owner};
            if (piece.start < piece.end) {
                g_array_append_val(flat, piece);
                done = piece.end;
            }
            if (top->end <= until)
                open->len--;
        }
        done = until;
        g_ptr_array_add(open, next);
    }
    g_array_unref(nested);
    return flat;
}

static void *owner_at(const GArray *spans, uint64_t address)
{
    const struct scope_span *span = sorted_floor(spans, address);
    return span && address < span->end ? span->owner : NULL;
}

static void unit_free(void *data)
{
    struct unit *unit = data;

    g_clear_pointer(&unit->scopes, g_ptr_array_unref);
    g_clear_pointer(&unit->outer_functions, g_array_unref);
    g_clear_pointer(&unit->all_functions, g_array_unref);
    g_free(unit);
}

static struct unit *unit_new(struct unit_index *index, Dwarf_Off die_offset)
{
    struct unit *unit = g_new0(struct unit, 1);

    unit->offset = die_offset;
    g_ptr_array_add(index->units, unit);
    return unit;
}

/* The sets of .debug_aranges by the offset of their unit: cursors over their pairs. */
static GHashTable *read_range_sets(struct pl_image *image)
{
    GHashTable *sets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct cursor all = pl_image_dwarf_section(image, "aranges");

    while (cursor_left(&all)) {
        struct cursor set = cursor_split(&all, cursor_u32(&all));
        unsigned version = cursor_u16(&set), unit = cursor_u32(&set);
        cursor_take(&set, 6); /* two sizes, and padding to 16 bytes */
        if (set.failed || version != 2 || g_hash_table_contains(sets, GUINT_TO_POINTER(unit))) {
            g_hash_table_remove_all(sets);
            break;
        }
        g_hash_table_insert(sets, GUINT_TO_POINTER(unit), g_memdup2(&set, sizeof(set)));
    }
    return sets;
}

/* A discarded range can look like the pair of zeros that ends a set, so this reads on. */
static void add_range_set(const struct pl_image *image, GArray *spans, struct cursor set,
                          struct unit *unit)
{
    unsigned size = image->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;

    while (cursor_left(&set)) {
        uint64_t start = cursor_number(&set, size), length = cursor_number(&set, size);
        add_span(image, spans, (struct scope_span){start, start + length, 0, unit});
    }
}

/* Reading a unit's first DIE costs most of its abbreviations, which .debug_aranges can spare. */
static void index_units(struct pl_image *image, struct unit_index *index, GArray *spans)
{
    g_autoptr(GHashTable) sets = read_range_sets(image);
    Dwarf_Off next;
    size_t header_size;
    Dwarf_Die die;
    int status;

    for (Dwarf_Off at = 0;
         (status = dwarf_nextcu(index->dwarf, at, &next, &header_size, NULL, NULL, NULL)) == 0;
         at = next) {
        const struct cursor *set = g_hash_table_lookup(sets, GSIZE_TO_POINTER(at));
        if (set)
            add_range_set(image, spans, *set, unit_new(index, at + header_size));
        else if (dwarf_offdie(index->dwarf, at + header_size, &die) &&
                 (dwarf_tag(&die) == DW_TAG_compile_unit ||
                  dwarf_tag(&die) == DW_TAG_skeleton_unit))
            add_spans(image, spans, &die, 0, unit_new(index, at + header_size));
    }
    if (status < 0)
        pl_warn("%s: its debug info is damaged: %s", image->path, dwarf_errmsg(-1));
}

static void *index_make(struct pl_image *image)
{
    struct unit_index *index = g_new0(struct unit_index, 1);
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct scope_span));

    index->dwarf = pl_image_dwarf(image);
    index->units = g_ptr_array_new_with_free_func(unit_free);
    if (index->dwarf)
        index_units(image, index, spans);
    index->spans = flatten(spans);
    return index;
}

static void index_free(void *part)
{
    struct unit_index *index = part;

    g_ptr_array_unref(index->units);
    g_array_unref(index->spans);
    g_free(index);
}

/* What a walk over DIEs is after. */
enum quarry {
    OUTER_FUNCTIONS, /* those that are inside nothing but namespaces, as nearly all are */
    ALL_FUNCTIONS,
    INLINED_FUNCTIONS, /* and whatever else is inside a function */
};

struct scope_walk {
    const struct pl_image *image;
    struct unit *unit;
    enum quarry quarry;
    GArray *spans;
};

static bool may_hold_code(const struct scope_walk *walk, int tag)
{
    switch (tag) {
    case DW_TAG_namespace:
    case DW_TAG_module:
        return true;
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return walk->quarry != OUTER_FUNCTIONS;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return walk->quarry != OUTER_FUNCTIONS && walk->unit->types_hold_code;
    default:
        return false;
    }
}

/* NULL if it has no code. Most are declarations, which their abbreviation tells quickly. */
static const struct scope *add_scope(struct scope_walk *walk, Dwarf_Die *die,
                                     const struct scope *caller, unsigned depth)
{
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return NULL;

    struct scope *scope = g_new(struct scope, 1);
    *scope = (struct scope){.die = *die, .caller = caller};
    if (add_spans(walk->image, walk->spans, die, depth, scope))
        g_ptr_array_add(walk->unit->scopes, scope);
    else
        g_clear_pointer(&scope, g_free);
    return scope;
}

/*
 * Visits the children of parent. Returns the address of the null entry that ends them, or NULL if
 * that is not known; going on from there saves libdw from walking them again to find a sibling.
 */
static uint8_t *walk_children(struct scope_walk *walk, Dwarf_Die *parent,
                              const struct scope *caller, unsigned depth)
{
    Dwarf_Die die, next;

    if (depth > MAX_DIE_DEPTH || dwarf_child(parent, &die) != 0)
        return NULL;
    for (;; die = next) {
        int tag = dwarf_tag(&die);
        const struct scope *inner = caller;

        if (tag == DW_TAG_subprogram)
            inner = add_scope(walk, &die, NULL, depth);
        else if (tag == DW_TAG_inlined_subroutine && caller && walk->quarry == INLINED_FUNCTIONS)
            inner = add_scope(walk, &die, caller, depth) ?: caller;

        uint8_t *end =
            may_hold_code(walk, tag) ? walk_children(walk, &die, inner, depth + 1) : NULL;
        if (end && end < walk->unit->last_byte) {
            if (end[1] == 0)
                return end + 1;
            next = (Dwarf_Die){.addr = end + 1, .cu = die.cu};
            continue;
        }
        int status = dwarf_siblingof(&die, &next);
        if (status != 0)
            return status > 0 ? next.addr : NULL;
    }
}

/* Functions that the linker has folded share their addresses. Of those, only the last is kept, so
 * that all parts of the code get the same name. */
static void drop_folded(GArray *spans)
{
    g_autoptr(GHashTable) by_start = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
    struct scope_span *all = (struct scope_span *)spans->data;
    unsigned kept = 0;

    for (unsigned i = spans->len; i-- > 0;) {
        if (i && all[i - 1].owner == all[i].owner)
            continue;
        if (!g_hash_table_add(by_start, GSIZE_TO_POINTER(all[i].start)))
            g_hash_table_add(dropped, all[i].owner);
    }
    if (!g_hash_table_size(dropped))
        return;
    for (unsigned i = 0; i < spans->len; i++)
        if (!g_hash_table_contains(dropped, all[i].owner))
            all[kept++] = all[i];
    g_array_set_size(spans, kept);
}

/* function is NULL unless the quarry is what is inlined into it. */
static GArray *find_spans(struct pl_image *image, struct unit *unit, enum quarry quarry,
                          struct scope *function)
{
    struct scope_walk walk = {image, unit, quarry,
                              g_array_new(FALSE, FALSE, sizeof(struct scope_span))};

    walk_children(&walk, function ? &function->die : &unit->root, function, 0);
    if (!function)
        drop_folded(walk.spans);
    return flatten(walk.spans);
}

/* The root itself if the unit's length is not to be trusted. */
static const uint8_t *last_byte_of(Dwarf_Die *root)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(root->cu);
    Dwarf_Off offset = dwarf_dieoffset(root), next;
    Dwarf_Die last;

    return dwarf_nextcu(dwarf, offset - dwarf_cuoffset(root), &next, NULL, NULL, NULL, NULL) == 0 &&
                   dwarf_offdie(dwarf, next - 1, &last) && last.cu == root->cu
               ? last.addr
               : root->addr;
}

static void scope_free(void *data)
{
    struct scope *scope = data;

    g_clear_pointer(&scope->inlined, g_array_unref);
    g_free(scope);
}

static void open_unit(struct pl_image *image, struct unit *unit)
{
    const char *split_name = pl_split_file_name(&unit->skeleton);

    if (split_name && !pl_split_unit(image, &unit->skeleton, &unit->root))
        pl_warn("%s: inlined frames are unknown for want of %s", image->path, split_name);
    int language = dwarf_srclang(&unit->root);
    unit->types_hold_code = language != DW_LANG_C89 && language != DW_LANG_C &&
                            language != DW_LANG_C99 && language != DW_LANG_C11;
    unit->last_byte = last_byte_of(&unit->root);
    unit->scopes = g_ptr_array_new_with_free_func(scope_free);
    unit->outer_functions = find_spans(image, unit, OUTER_FUNCTIONS, NULL);
}

/* A few bytes after a function, which no symbol covers, are there to align the next. */
static bool is_padding(struct pl_image *image, const GArray *functions, uint64_t address)
{
    const struct scope_span *before = sorted_floor(functions, address);

    return before && (before->end - 1) / FUNCTION_ALIGNMENT == address / FUNCTION_ALIGNMENT &&
           !pl_symbol_at(pl_image_symbols(image)->code, address);
}

static struct scope *function_at(struct pl_image *image, struct unit *unit, uint64_t address)
{
    if (!unit->scopes)
        open_unit(image, unit);

    struct scope *function = owner_at(unit->outer_functions, address);
    if (function || is_padding(image, unit->outer_functions, address))
        return function;
    if (!unit->all_functions)
        unit->all_functions = find_spans(image, unit, ALL_FUNCTIONS, NULL);
    return owner_at(unit->all_functions, address);
}

struct unit *pl_unit_at(struct pl_image *image, uint64_t address)
{
    static const struct image_part part = {index_make, index_free};
    const struct unit_index *index = pl_image_part(image, &part);
    struct unit *unit = owner_at(index->spans, address);

    if (unit && !unit->skeleton.addr) {
        /* A failure leaves half a DIE behind. */
        Dwarf_Die die;
        if (!dwarf_offdie(index->dwarf, unit->offset, &die)) {
            if (pl_image_once(image, (void *)&part))
                pl_warn("%s: its debug info is damaged: %s", image->path, dwarf_errmsg(-1));
            return NULL;
        }
        unit->root = unit->skeleton = die;
    }
    return unit;
}

const struct scope *pl_scope_at(struct pl_image *image, struct unit *unit, uint64_t address)
{
    struct scope *function = function_at(image, unit, address);

    if (!function)
        return NULL;
    if (!function->inlined)
        function->inlined = find_spans(image, unit, INLINED_FUNCTIONS, function);
    return owner_at(function->inlined, address) ?: function;
}
