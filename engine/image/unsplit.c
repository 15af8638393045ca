#include "engine/image/unsplit.h"

#include "engine/image/package_index.h"

#include <dwarf.h>

enum {
    ID_SIZE = 8,
    CONSTANT_SIZE = 8, /* padded, so that it can be changed in place */
    MAX_DEPTH = 1024,
    /* Units that share a table each get a copy. Together those may take ALLOWANCE plus MAX_GROWTH
     * times the size of the units and their old tables. */
    ALLOWANCE = 64 << 20,
    MAX_GROWTH = 8,
};

struct unit_form {
    unsigned version, offset_size, address_size;
    bool is_type;
    struct contributions starts;
};

static void store_number(uint8_t *at, unsigned size, uint64_t value, bool big_endian)
{
    bytes_set(&(Bytes){.data = &(GString){.str = (char *)at}, .big_endian = big_endian}, 0, size,
              value);
}

static void store_constant(uint8_t *at, uint64_t value)
{
    for (unsigned i = 0; i < CONSTANT_SIZE; i++, value >>= 7)
        at[i] = i + 1 < CONSTANT_SIZE ? (value & 0x7f) | 0x80 : value & 0x3f;
}

static void add_attribute(Bytes *out, unsigned name, unsigned form)
{
    bytes_leb128(out, name);
    bytes_leb128(out, form);
}

static void add_constant(Bytes *out, unsigned name, uint64_t value)
{
    uint8_t constant[CONSTANT_SIZE];

    store_constant(constant, value);
    add_attribute(out, name, DW_FORM_implicit_const);
    bytes_append(out, constant, sizeof(constant));
}

static void add_low_pc(Bytes *out, const struct unit_form *form)
{
    add_attribute(out, DW_AT_low_pc, DW_FORM_addr);
    if (form->address_size < ID_SIZE)
        add_attribute(out, DW_AT_hi_user, DW_FORM_data4);
}

/* In DWARF 5, each base points past the header of its table. Before that, libdw knows the form of
 * a split unit's location lists by its having an id. */
static void add_bases(Bytes *out, const struct unit_form *form, bool is_type)
{
    unsigned length_size = form->offset_size == 8 ? 12 : 4;
    unsigned strings_header = form->version >= 5 ? length_size + 4 : 0;
    unsigned lists_header = form->version >= 5 ? length_size + 8 : 0;

    add_constant(out, DW_AT_str_offsets_base, form->starts.string_offsets + strings_header);
    if (is_type)
        return;
    add_constant(out, DW_AT_addr_base, 0);
    add_constant(out, DW_AT_loclists_base, form->starts.locations + lists_header);
    add_constant(out, DW_AT_rnglists_base, form->starts.ranges + lists_header);
    if (form->version >= 5)
        add_low_pc(out, form);
    else
        add_constant(out, DW_AT_GNU_dwo_id, 0);
}

static bool copy_abbreviations(struct cursor table, const struct unit_form *form, Bytes *out)
{
    for (const uint8_t *start = table.at; cursor_uleb(&table); start = table.at) {
        uint64_t tag = cursor_uleb(&table), name;

        cursor_u8(&table); /* whether it has children */
        bytes_append(out, start, table.at - start);
        if (tag == DW_TAG_compile_unit || tag == DW_TAG_type_unit)
            add_bases(out, form, tag == DW_TAG_type_unit);
        do {
            start = table.at;
            name = cursor_uleb(&table);
            uint64_t kind = cursor_uleb(&table);
            if (kind == DW_FORM_implicit_const)
                cursor_sleb(&table);
            if (name == DW_AT_GNU_dwo_id && kind == DW_FORM_data8 && form->version < 5)
                add_low_pc(out, form);
            else
                bytes_append(out, start, table.at - start);
        } while (name);
    }
    bytes_number(out, 1, 0);
    return !table.failed;
}

/* The id follows the header, and is to follow the root's abbreviation code. */
static void move_id_into_root(struct cursor unit)
{
    uint8_t *start = (uint8_t *)cursor_take(&unit, ID_SIZE), id[ID_SIZE];

    cursor_uleb(&unit);
    if (unit.failed)
        return;
    size_t code_size = unit.at - start - ID_SIZE;
    memcpy(id, start, ID_SIZE);
    memmove(start, start + ID_SIZE, code_size);
    memcpy(start + code_size, id, ID_SIZE);
}

/* The type units of one object file share their table, which is copied once and kept in copies. */
static bool find_table(struct unsplitting *units, const struct unit_form *form, uint64_t old,
                       GHashTable *copies, uint64_t *offset)
{
    void *key = GSIZE_TO_POINTER(old << 32 ^ form->starts.string_offsets), *known;
    size_t input_size = bytes_size(&units->info) + bytes_size(&units->types) +
                        cursor_left(&units->old_abbreviations);

    if (form->is_type && g_hash_table_lookup_extended(copies, key, NULL, &known)) {
        *offset = GPOINTER_TO_SIZE(known);
        return true;
    }
    *offset = bytes_size(&units->abbreviations);
    g_hash_table_insert(copies, key, GSIZE_TO_POINTER(*offset));
    return *offset <= MIN(ALLOWANCE + MAX_GROWTH * input_size, UINT32_MAX) &&
           copy_abbreviations(cursor_from(units->old_abbreviations, old), form,
                              &units->abbreviations);
}

/* unit starts after its length. */
static bool rewrite_unit(struct unsplitting *units, struct cursor unit, struct unit_form form,
                         GHashTable *copies)
{
    form.version = cursor_u16(&unit);

    uint8_t *kind = form.version >= 5 ? (uint8_t *)cursor_take(&unit, 2) : NULL;
    uint8_t *table_field = (uint8_t *)unit.at;
    uint64_t table = form.starts.abbreviations + cursor_number(&unit, form.offset_size);
    form.address_size = kind ? kind[1] : cursor_u8(&unit);
    form.is_type |= kind && (*kind == DW_UT_split_type || *kind == DW_UT_type);
    if (unit.failed || (form.address_size != 4 && form.address_size != 8) ||
        (kind && !form.is_type && *kind != DW_UT_split_compile) ||
        !find_table(units, &form, table, copies, &table))
        return false;
    store_number(table_field, form.offset_size, table, unit.big_endian);
    if (kind)
        *kind = form.is_type ? DW_UT_type : DW_UT_compile;
    if (kind && !form.is_type)
        move_id_into_root(unit);
    return true;
}

static bool rewrite_section(struct unsplitting *units, const Bytes *section, GHashTable *copies)
{
    static const struct contributions at_start;
    struct cursor rest = cursor_over(section->data->str, bytes_size(section), section->big_endian);

    while (cursor_left(&rest)) {
        bool is_type = section == &units->types;
        void *key = package_key(bytes_size(section) - cursor_left(&rest), is_type);
        const struct contributions *starts =
            units->index ? g_hash_table_lookup(units->index, key) : &at_start;
        uint64_t length = cursor_u32(&rest);
        bool is_wide = length == UINT32_MAX;
        struct cursor unit = cursor_split(&rest, is_wide ? cursor_u64(&rest) : length);

        if (!starts || !rewrite_unit(units, unit,
                                     (struct unit_form){.offset_size = is_wide ? 8 : 4,
                                                        .is_type = is_type,
                                                        .starts = *starts},
                                     copies))
            return false;
    }
    return true;
}

bool pl_unsplit(struct unsplitting *units)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);

    return rewrite_section(units, &units->info, copies) &&
           rewrite_section(units, &units->types, copies);
}

/* The bytes of a root's own attribute, or NULL if it has another form. */
static uint8_t *field_of(Dwarf_Die *root, unsigned name, unsigned form)
{
    Dwarf_Attribute attribute;
    return dwarf_attr(root, name, &attribute) && attribute.form == form ? attribute.valp : NULL;
}

bool pl_unsplit_id(Dwarf_Die *root, bool big_endian, uint64_t *id)
{
    const uint8_t *field =
        dwarf_tag(root) == DW_TAG_compile_unit ? field_of(root, DW_AT_low_pc, DW_FORM_addr) : NULL;
    Dwarf_Die owner;

    /* In a damaged unit, the field may run off the end. */
    if (!field ||
        !dwarf_die_addr_die(dwarf_cu_getdwarf(root->cu), (void *)(field + ID_SIZE - 1), &owner))
        return false;
    *id = load_number(field, ID_SIZE, big_endian);
    return true;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

struct rebasing {
    uint64_t ranges, locations;
    uint8_t offset_size;
    bool big_endian;
};

static int rebase_attribute(Dwarf_Attribute *attribute, void *data)
{
    const struct rebasing *bases = data;
    uint64_t base = attribute->code == DW_AT_ranges ? bases->ranges : bases->locations;
    Dwarf_Die owner;

    if (attribute->form == DW_FORM_sec_offset &&
        dwarf_die_addr_die(dwarf_cu_getdwarf(attribute->cu),
                           attribute->valp + bases->offset_size - 1, &owner))
        store_number(attribute->valp, bases->offset_size,
                     base + load_number(attribute->valp, bases->offset_size, bases->big_endian),
                     bases->big_endian);
    return DWARF_CB_OK;
}

/* Before DWARF 5 a list is named by its offset, and no attribute gives that a base. */
static void rebase_children(Dwarf_Die *parent, struct rebasing *bases, unsigned depth)
{
    Dwarf_Die die;

    for (int status = depth < MAX_DEPTH ? dwarf_child(parent, &die) : 1; status == 0;
         status = dwarf_siblingof(&die, &die)) {
        dwarf_getattrs(&die, rebase_attribute, bases, 0);
        rebase_children(&die, bases, depth + 1);
    }
}

void pl_unsplit_join(Dwarf_Die *root, Dwarf_Die *skeleton, bool has_range_lists, bool big_endian)
{
    uint8_t *address_base = field_of(root, DW_AT_addr_base, DW_FORM_implicit_const);
    uint8_t *range_base = field_of(root, DW_AT_rnglists_base, DW_FORM_implicit_const);
    struct rebasing bases = {.ranges = number_of(skeleton, DW_AT_GNU_ranges_base),
                             .locations = number_of(root, DW_AT_loclists_base),
                             .big_endian = big_endian};
    Dwarf_Addr low_pc = 0;
    Dwarf_Half version;
    uint8_t address_size;

    if (!address_base || dwarf_cu_info(root->cu, &version, NULL, NULL, NULL, NULL, &address_size,
                                       &bases.offset_size) != 0)
        return;
    dwarf_lowpc(skeleton, &low_pc);
    store_number(field_of(root, DW_AT_low_pc, DW_FORM_addr), address_size, low_pc, big_endian);
    store_constant(address_base, number_of(skeleton, DW_AT_addr_base)
                                     ?: number_of(skeleton, DW_AT_GNU_addr_base));
    if (!has_range_lists && range_base)
        store_constant(range_base, number_of(skeleton, DW_AT_rnglists_base));
    if (version < 5 && (bases.ranges || bases.locations))
        rebase_children(root, &bases, 0);
}
