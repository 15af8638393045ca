#include "harness/truth/debug_info.h"

#include "harness/truth/debug_units.h"

#include <dwarf.h>

/* A function's inlined calls, in the order of their DIEs, so that a parent comes first. */
struct inlined_call {
    Dwarf_Die die;
    int parent; /* -1 for the function itself */
};

struct call_range {
    uint64_t start, end;
    int call;
};

struct inlined_calls {
    GArray *calls, *ranges;
};

struct debug_file {
    struct debug_units *units;
    GHashTable *places; /* by address */
    GHashTable *calls;  /* by struct debug_function */
};

struct debug_info {
    GMutex lock;
    GHashTable *files;
};

/* What one unit says of an address. */
struct reading {
    GArray *frames, *rows;
    bool is_ambiguous;
};

static void add_calls(struct inlined_calls *all, Dwarf_Die *scope, int parent, unsigned depth)
{
    FOR_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(child), own = parent;
        Dwarf_Addr base, start, end;

        if (tag == DW_TAG_inlined_subroutine) {
            own = (int)all->calls->len;
            g_array_append_val(all->calls, ((struct inlined_call){*child, parent}));
            for (ptrdiff_t at = 0; (at = dwarf_ranges(child, at, &base, &start, &end)) > 0;)
                g_array_append_val(all->ranges, ((struct call_range){start, end, own}));
        }
        if (tag != DW_TAG_subprogram && depth < MAX_DIE_DEPTH)
            add_calls(all, child, own, depth + 1);
    }
}

static void calls_free(void *data)
{
    struct inlined_calls *all = data;

    g_array_unref(all->calls);
    g_array_unref(all->ranges);
    g_free(all);
}

static const struct inlined_calls *calls_of(struct debug_file *file,
                                            struct debug_function *function)
{
    struct inlined_calls *all = g_hash_table_lookup(file->calls, function);

    if (!all) {
        all = g_new(struct inlined_calls, 1);
        all->calls = g_array_new(FALSE, FALSE, sizeof(struct inlined_call));
        all->ranges = g_array_new(FALSE, FALSE, sizeof(struct call_range));
        add_calls(all, &function->die, -1, 0);
        g_hash_table_insert(file->calls, function, all);
    }
    return all;
}

static struct source_frame frame_of(Dwarf_Die *die)
{
    return (struct source_frame){
        .name = die_text(die, DW_AT_name),
        .linkage_name = die_text(die, DW_AT_linkage_name) ?: die_text(die, DW_AT_MIPS_linkage_name),
        .is_artificial = die_flag(die, DW_AT_artificial),
        .die = *die,
    };
}

static struct source_line call_site_of(struct debug_unit *unit, Dwarf_Die *call)
{
    struct source_line site = {.line = die_number(call, DW_AT_call_line, 0)};
    uint64_t index = die_number(call, DW_AT_call_file, UINT64_MAX);
    Dwarf_Files *files;
    size_t count;

    if (dwarf_getsrcfiles(&unit->lines, &files, &count) == 0 && index < count)
        site.file = dwarf_filesrc(files, index, NULL, NULL);
    return site;
}

static void read_frames(struct debug_file *file, struct debug_function *function, uint64_t address,
                        struct reading *reading)
{
    const struct inlined_calls *all = calls_of(file, function);
    struct source_frame frame = frame_of(&function->die);
    int inner = -1;

    g_array_prepend_val(reading->frames, frame);
    for (unsigned i = 0; i < all->ranges->len; i++) {
        const struct call_range *range = &g_array_index(all->ranges, struct call_range, i);
        if (address < range->start || address >= range->end || range->call == inner)
            continue;
        struct inlined_call *call = &g_array_index(all->calls, struct inlined_call, range->call);

        /* Two calls overlap, or one lies outside its caller. Readers then differ in good faith. */
        reading->is_ambiguous |= call->parent != inner;
        inner = range->call;
        g_array_index(reading->frames, struct source_frame, 0).at =
            call_site_of(function->unit, &call->die);
        frame = frame_of(&call->die);
        g_array_prepend_val(reading->frames, frame);
    }
    /* Without dwz's file, say, the functions have no names. */
    for (unsigned i = 0; i < reading->frames->len; i++) {
        frame = g_array_index(reading->frames, struct source_frame, i);
        reading->is_ambiguous |= !frame.name && !frame.linkage_name;
    }
}

static uint64_t row_address(Dwarf_Lines *lines, size_t index)
{
    Dwarf_Addr address = 0;

    dwarf_lineaddr(dwarf_onesrcline(lines, index), &address);
    return address;
}

static bool ends_sequence(Dwarf_Lines *lines, size_t index)
{
    bool ends = false;

    dwarf_lineendsequence(dwarf_onesrcline(lines, index), &ends);
    return ends;
}

static size_t rows_up_to(Dwarf_Lines *lines, size_t count, uint64_t address)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = (low + count) / 2;
        if (row_address(lines, middle) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* libdw sorts the rows of all sequences together. Folded functions show as sequences that end at
 * the same address. */
static bool is_folded(Dwarf_Lines *lines, size_t count, uint64_t end)
{
    unsigned endings = 0;

    for (size_t i = rows_up_to(lines, count, end); i-- > 0 && row_address(lines, i) == end;)
        endings += ends_sequence(lines, i);
    return endings > 1;
}

static void read_rows(struct debug_unit *unit, uint64_t address, uint64_t function_end,
                      struct reading *reading)
{
    Dwarf_Lines *lines;
    size_t count;

    if (dwarf_getsrclines(&unit->lines, &lines, &count) != 0)
        return;
    reading->is_ambiguous |= is_folded(lines, count, function_end);

    size_t after = rows_up_to(lines, count, address);
    for (size_t i = after; i-- > 0 && row_address(lines, i) == row_address(lines, after - 1) &&
                           !ends_sequence(lines, i);) {
        Dwarf_Line *row = dwarf_onesrcline(lines, i);
        int number = 0;

        dwarf_lineno(row, &number);
        g_array_prepend_val(reading->rows,
                            ((struct source_line){dwarf_linesrc(row, NULL, NULL), number}));
    }
    if (reading->rows->len && reading->frames->len)
        g_array_index(reading->frames, struct source_frame, 0).at =
            g_array_index(reading->rows, struct source_line, reading->rows->len - 1);
}

/* function may be NULL. */
static struct reading read_unit(struct debug_file *file, struct debug_unit *unit,
                                struct debug_function *function, uint64_t address)
{
    struct reading reading = {g_array_new(FALSE, FALSE, sizeof(struct source_frame)),
                              g_array_new(FALSE, FALSE, sizeof(struct source_line)),
                              !unit->is_complete || address < unit->discarded_end};

    if (function)
        read_frames(file, function, address, &reading);
    read_rows(unit, address, function ? function->end : 0, &reading);
    return reading;
}

static bool same_file_name(const char *a, const char *b)
{
    return a && b ? strcmp(strrchr(a, '/') ?: a, strrchr(b, '/') ?: b) == 0 : a == b;
}

/* Each unit that has a copy of a C++ inline function may claim the one copy that was kept. */
static bool same_frames(const GArray *left, const GArray *right)
{
    for (unsigned i = 0; i < MIN(left->len, right->len); i++) {
        const struct source_frame *a = &g_array_index(left, struct source_frame, i);
        const struct source_frame *b = &g_array_index(right, struct source_frame, i);

        if (g_strcmp0(a->name, b->name) != 0 || a->at.line != b->at.line ||
            !same_file_name(a->at.file, b->at.file))
            return false;
    }
    return left->len && left->len == right->len;
}

static void merge_reading(struct reading *first, struct reading next, GPtrArray *names)
{
    for (unsigned i = 0; i < next.frames->len; i++) {
        const struct source_frame *frame = &g_array_index(next.frames, struct source_frame, i);
        if (frame->name)
            g_ptr_array_add(names, (char *)frame->name);
        if (frame->linkage_name)
            g_ptr_array_add(names, (char *)frame->linkage_name);
    }
    if (!first->frames) {
        *first = next;
        return;
    }
    first->is_ambiguous |= next.is_ambiguous || !same_frames(first->frames, next.frames);
    g_array_unref(next.frames);
    g_array_unref(next.rows);
}

static struct source_place *read_place(struct debug_file *file, uint64_t address)
{
    g_autoptr(GPtrArray) units = debug_units_at(file->units, address);
    struct reading reading = {0};

    if (!units->len)
        return NULL;

    GPtrArray *names = g_ptr_array_new();
    for (unsigned i = 0; i < units->len; i++) {
        g_autoptr(GPtrArray) functions = debug_functions_at(file->units, units->pdata[i], address);

        for (unsigned j = 0; j < MAX(functions->len, 1); j++)
            merge_reading(&reading,
                          read_unit(file, units->pdata[i],
                                    functions->len ? functions->pdata[j] : NULL, address),
                          names);
    }
    g_ptr_array_add(names, NULL);

    struct source_place *place = g_new(struct source_place, 1);
    place->is_ambiguous = reading.is_ambiguous || debug_units_shadowed(file->units, address);
    const struct debug_unit *unit = units->pdata[0];
    place->is_split = unit->entries.addr != unit->lines.addr;
    place->frame_count = reading.frames->len;
    place->row_count = reading.rows->len;
    place->frames = (void *)g_array_free(reading.frames, FALSE);
    place->rows = (void *)g_array_free(reading.rows, FALSE);
    place->names = (const char *const *)g_ptr_array_free(names, FALSE);
    return place;
}

static void place_free(void *data)
{
    struct source_place *place = data;

    if (!place)
        return;
    g_free((void *)place->frames);
    g_free((void *)place->rows);
    g_free((void *)place->names);
    g_free(place);
}

static void file_free(void *data)
{
    struct debug_file *file = data;

    g_hash_table_unref(file->places);
    g_hash_table_unref(file->calls);
    debug_units_close(file->units);
    g_free(file);
}

struct debug_info *debug_info_new(void)
{
    struct debug_info *info = g_new0(struct debug_info, 1);

    g_mutex_init(&info->lock);
    info->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free);
    return info;
}

void debug_info_free(struct debug_info *info)
{
    g_hash_table_unref(info->files);
    g_mutex_clear(&info->lock);
    g_free(info);
}

const struct source_place *debug_info_at(struct debug_info *info, const char *path,
                                         uint64_t address)
{
    void *place = NULL;

    g_mutex_lock(&info->lock);
    struct debug_file *file = g_hash_table_lookup(info->files, path);
    if (!file) {
        file = g_new(struct debug_file, 1);
        *file = (struct debug_file){debug_units_open(path),
                                    g_hash_table_new_full(NULL, NULL, NULL, place_free),
                                    g_hash_table_new_full(NULL, NULL, NULL, calls_free)};
        g_hash_table_insert(info->files, g_strdup(path), file);
    }
    if (file->units &&
        !g_hash_table_lookup_extended(file->places, GSIZE_TO_POINTER(address), NULL, &place)) {
        place = read_place(file, address);
        g_hash_table_insert(file->places, GSIZE_TO_POINTER(address), place);
    }
    g_mutex_unlock(&info->lock);
    return place;
}

/* A DIE lies under the last child that starts at or before it. */
static bool descend_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
    Dwarf_Die parent = *scope;
    bool found = false;

    FOR_EACH_CHILD (child, &parent) {
        if (dwarf_dieoffset(child) > offset)
            break;
        *scope = *child;
        found = true;
    }
    return found && dwarf_dieoffset(scope) != offset;
}

void debug_info_scopes(struct debug_info *info, const struct source_frame *frame, GString *names)
{
    Dwarf_Die declared = frame->die, scope;

    g_mutex_lock(&info->lock);
    die_reference(&declared, DW_AT_abstract_origin, &declared);
    die_reference(&declared, DW_AT_specification, &declared);
    if (dwarf_diecu(&declared, &scope, NULL, NULL))
        for (unsigned depth = 0;
             depth < MAX_DIE_DEPTH && descend_towards(&scope, dwarf_dieoffset(&declared)); depth++)
            g_string_append_printf(names, " %s", die_text(&scope, DW_AT_name) ?: "");
    g_mutex_unlock(&info->lock);
}
