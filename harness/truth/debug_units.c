/* libdw finds a unit by .debug_aranges, which clang does not write, and its search for scopes finds
 * nothing in a .dwo file. So the ranges of units and functions are indexed here. */
#include "harness/truth/debug_units.h"

#include "harness/truth/debug_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

struct unit_span {
    uint64_t start, end;
    uint64_t reach; /* the highest end of this span and those before it */
    void *owner;
};

struct opened {
    int descriptor;
    Dwarf *dwarf;
};

struct debug_units {
    struct opened main, shared; /* the second holds what dwz moved out of several files */
    GArray *code;               /* spans: the executable sections */
    GPtrArray *units;
    GArray *spans;
    uint64_t discarded_end;
};

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t absent)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value
                                                                                     : absent;
}

const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

bool die_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool value;

    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &value) == 0 && value;
}

bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *result)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), result) != NULL;
}

static GArray *spans_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct unit_span));
}

static int by_start(const void *left, const void *right)
{
    const struct unit_span *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void spans_sort(GArray *spans)
{
    uint64_t reach = 0;

    g_array_sort(spans, by_start);
    for (unsigned i = 0; i < spans->len; i++) {
        struct unit_span *span = &g_array_index(spans, struct unit_span, i);
        span->reach = reach = MAX(reach, span->end);
    }
}

static GPtrArray *spans_owners(const GArray *spans, uint64_t address)
{
    const struct unit_span *all = (const struct unit_span *)spans->data;
    GPtrArray *owners = g_ptr_array_new();
    unsigned low = 0;

    for (unsigned high = spans->len; low < high;) {
        unsigned middle = (low + high) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0 && all[low].reach > address)
        if (all[low].end > address && !g_ptr_array_find(owners, all[low].owner, NULL))
            g_ptr_array_add(owners, all[low].owner);
    return owners;
}

static bool is_code(const struct debug_units *units, uint64_t address)
{
    for (unsigned i = 0; i < units->code->len; i++) {
        const struct unit_span *section = &g_array_index(units->code, struct unit_span, i);
        if (address >= section->start && address < section->end)
            return true;
    }
    return false;
}

/* Returns the end of the last range that is really there, or 0. */
static uint64_t add_ranges(const struct debug_units *units, Dwarf_Die *die, void *owner,
                           GArray *spans, uint64_t *discarded_end)
{
    Dwarf_Addr base, start, end;
    uint64_t last = 0;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start >= end)
            continue;
        if (is_code(units, start)) {
            g_array_append_val(spans, ((struct unit_span){start, end, 0, owner}));
            last = MAX(last, end);
        } else if (units->code->len &&
                   start < g_array_index(units->code, struct unit_span, 0).start) {
            *discarded_end = MAX(*discarded_end, end);
        }
    }
    return last;
}

static void add_functions(const struct debug_units *units, struct debug_unit *unit,
                          Dwarf_Die *parent, unsigned depth)
{
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(child);

        if (tag == DW_TAG_subprogram &&
            (dwarf_hasattr(child, DW_AT_low_pc) || dwarf_hasattr(child, DW_AT_ranges))) {
            struct debug_function *function = g_new(struct debug_function, 1);
            *function = (struct debug_function){
                *child, unit,
                add_ranges(units, child, function, unit->spans, &unit->discarded_end)};
            if (function->end)
                g_ptr_array_add(unit->functions, function);
            else
                g_free(function);
        }
        if (depth < MAX_DIE_DEPTH && tag != DW_TAG_inlined_subroutine &&
            tag != DW_TAG_enumeration_type)
            add_functions(units, unit, child, depth + 1);
    }
}

const GPtrArray *debug_unit_functions(const struct debug_units *units, struct debug_unit *unit)
{
    if (!unit->functions) {
        unit->functions = g_ptr_array_new_with_free_func(g_free);
        unit->spans = spans_new();
        add_functions(units, unit, &unit->entries, 0);
        spans_sort(unit->spans);
    }
    return unit->functions;
}

GPtrArray *debug_functions_at(const struct debug_units *units, struct debug_unit *unit,
                              uint64_t address)
{
    debug_unit_functions(units, unit);
    return spans_owners(unit->spans, address);
}

GPtrArray *debug_units_at(const struct debug_units *units, uint64_t address)
{
    return spans_owners(units->spans, address);
}

static void unit_free(void *data)
{
    struct debug_unit *unit = data;

    g_clear_pointer(&unit->functions, g_ptr_array_unref);
    g_clear_pointer(&unit->spans, g_array_unref);
    g_free(unit);
}

static void index_units(struct debug_units *units)
{
    Elf *elf = dwarf_getelf(units->main.dwarf);
    GElf_Shdr header;
    Dwarf_Die die, split;
    uint8_t type;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            g_array_append_val(units->code,
                               ((struct unit_span){.start = header.sh_addr,
                                                   .end = header.sh_addr + header.sh_size}));
    spans_sort(units->code);

    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(units->main.dwarf, cu, &cu, NULL, &type, &die, &split) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        bool is_split = type == DW_UT_skeleton && split.addr;
        struct debug_unit *unit = g_new(struct debug_unit, 1);

        *unit = (struct debug_unit){.lines = die,
                                    .entries = is_split ? split : die,
                                    .is_complete = is_split || type == DW_UT_compile};
        g_ptr_array_add(units->units, unit);
        add_ranges(units, &die, unit, units->spans, &units->discarded_end);
    }
    spans_sort(units->spans);
}

static void close_dwarf(struct opened *opened)
{
    if (opened->dwarf) {
        dwarf_end(g_steal_pointer(&opened->dwarf));
        close(opened->descriptor);
    }
}

/* libdw looks for .dwo files beside the descriptor's file, so the descriptor stays open. */
static bool open_dwarf(const char *path, struct opened *opened)
{
    Dwarf_CU *first;

    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    opened->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    opened->dwarf = opened->descriptor < 0 ? NULL : dwarf_begin(opened->descriptor, DWARF_C_READ);
    if (!opened->dwarf && opened->descriptor >= 0)
        close(opened->descriptor);
    if (opened->dwarf && dwarf_get_units(opened->dwarf, NULL, &first, NULL, NULL, NULL, NULL) != 0)
        close_dwarf(opened);
    return opened->dwarf != NULL;
}

/* libdw finds dwz's file by itself, except under a sysroot. */
static void open_shared(struct debug_units *units, const char *path)
{
    const char *name;
    const void *wanted, *found;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(units->main.dwarf, &name, &wanted);

    for (int root = (int)strlen(path) - 1; size > 0 && name[0] == '/' && root > 0; root--) {
        g_autofree char *candidate = g_strdup_printf("%.*s%s", root, path, name);

        if (path[root] != '/' || !open_dwarf(candidate, &units->shared))
            continue;
        if (dwelf_elf_gnu_build_id(dwarf_getelf(units->shared.dwarf), &found) == size &&
            memcmp(wanted, found, size) == 0) {
            dwarf_setalt(units->main.dwarf, units->shared.dwarf);
            return;
        }
        close_dwarf(&units->shared);
    }
}

struct debug_units *debug_units_open(const char *path)
{
    g_autofree char *separate = NULL;
    struct opened opened = {0};

    if (!open_dwarf(path, &opened) && !open_dwarf(separate = find_debug_file(path), &opened))
        return NULL;

    struct debug_units *units = g_new(struct debug_units, 1);
    *units = (struct debug_units){.main = opened,
                                  .code = spans_new(),
                                  .units = g_ptr_array_new_with_free_func(unit_free),
                                  .spans = spans_new()};
    open_shared(units, separate ?: path);
    index_units(units);
    return units;
}

void debug_units_close(struct debug_units *units)
{
    if (!units)
        return;
    g_array_unref(units->code);
    g_ptr_array_unref(units->units);
    g_array_unref(units->spans);
    close_dwarf(&units->main);
    close_dwarf(&units->shared);
    g_free(units);
}

Dwarf *debug_units_dwarf(const struct debug_units *units)
{
    return units->main.dwarf;
}

bool debug_units_shadowed(const struct debug_units *units, uint64_t address)
{
    return address < units->discarded_end;
}
