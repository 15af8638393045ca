#include "engine/types/model/type.h"

#include "engine/base/log.h"
#include "engine/types/model/bases.h"
#include "engine/types/model/catalog.h"
#include "engine/types/model/dies.h"

#include <inttypes.h>

enum {
    MAX_DIMENSIONS = 16
};

struct model {
    GHashTable *by_die;
    GPtrArray *types;
    GStringChunk *strings;
    unsigned base_depth; /* of the classes whose members are being read */
};

const struct pl_type pl_void_type = {
    .kind = PL_TYPE_VOID, .name = "void", .target = &pl_void_type, .layout = &pl_void_type};

static void type_free(void *data)
{
    struct pl_type *type = data;

    g_clear_pointer(&type->members, g_array_unref);
    g_free(type);
}

static void *model_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct model *model = g_new0(struct model, 1);

    model->by_die = g_hash_table_new(NULL, NULL);
    model->types = g_ptr_array_new_with_free_func(type_free);
    model->strings = g_string_chunk_new(4096);
    return model;
}

static void model_free(void *part)
{
    struct model *model = part;

    g_hash_table_unref(model->by_die);
    g_ptr_array_unref(model->types);
    g_string_chunk_free(model->strings);
    g_free(model);
}

static struct model *model_of(struct pl_image *image)
{
    static const struct image_part part = {model_new, model_free};
    return pl_image_part(image, &part);
}

const char *pl_intern(struct pl_image *image, const char *text)
{
    return g_string_chunk_insert_const(model_of(image)->strings, text);
}

void pl_warn_of_cycle(struct pl_image *image)
{
    static char topic;

    if (pl_image_once(image, &topic))
        pl_warn("%s: its debug info has a type that contains itself, or is nested more than %d "
                "deep; it is left unknown",
                image->path, MAX_TYPE_DEPTH);
}

/* Reading */

static struct pl_type *type_new(struct pl_image *image, Dwarf_Die *die, enum pl_type_kind kind,
                                int64_t size)
{
    struct pl_type *type = g_new(struct pl_type, 1);

    *type = (struct pl_type){.kind = kind, .size = size, .image = image, .die = *die};
    g_ptr_array_add(model_of(image)->types, type);
    return type;
}

static const struct pl_type *read_type(struct pl_image *image, Dwarf_Die *die, unsigned depth);

static const struct pl_type *read_type_of(struct pl_image *image, Dwarf_Die *owner, unsigned depth)
{
    Dwarf_Die die;
    return die_reference(owner, DW_AT_type, &die) ? read_type(image, &die, depth + 1)
                                                  : &pl_void_type;
}

static const struct pl_type *completed(const struct pl_type *type)
{
    struct pl_type *declaration = (struct pl_type *)type;

    if (!type->is_declaration)
        return type;
    if (!type->definition) {
        declaration->definition = type;
        declaration->definition = pl_catalog_definition(type) ?: type;
    }
    return type->definition;
}

static uint64_t element_count(Dwarf_Die *subrange)
{
    Dwarf_Word count, lower = 0;

    if (die_number(subrange, DW_AT_count, &count))
        return count < MAX_TYPE_SIZE ? count : 0;
    if (!die_number(subrange, DW_AT_upper_bound, &count) || count == UINT32_MAX)
        return 0;
    die_number(subrange, DW_AT_lower_bound, &lower);
    count = count + 1 - lower;
    return count < MAX_TYPE_SIZE ? count : 0;
}

static const struct pl_type *read_array(struct pl_image *image, Dwarf_Die *die, unsigned depth)
{
    const struct pl_type *element = completed(read_type_of(image, die, depth));
    uint64_t counts[MAX_DIMENSIONS] = {0};
    unsigned dimensions = 0;

    FOR_EACH_CHILD (child, die)
        if (dwarf_tag(&child) == DW_TAG_subrange_type && dimensions < MAX_DIMENSIONS)
            counts[dimensions++] = element_count(&child);
    for (unsigned i = MAX(dimensions, 1); i-- > 0;) {
        if (element->size && counts[i] > (uint64_t)(MAX_TYPE_SIZE / element->size))
            return &pl_void_type;
        struct pl_type *array = type_new(image, die, PL_TYPE_ARRAY, counts[i] * element->size);
        array->count = counts[i];
        array->target = element;
        element = array;
    }
    return element;
}

/* A struct goes by its tag if it has one, and a scalar by the outermost typedef. */
static const struct pl_type *read_typedef(struct pl_image *image, Dwarf_Die *die, unsigned depth)
{
    const struct pl_type *type = read_type_of(image, die, depth);
    const char *name = dwarf_diename(die);

    if (!name || !(type->is_anonymous || type_is_scalar(type)))
        return type;

    g_autofree char *qualified = g_strconcat(pl_die_qualifier(image, die), name, NULL);
    struct pl_type *named = (struct pl_type *)type;
    if (!type->is_anonymous)
        named = type_new(image, &named->die, type->kind, type->size);
    else if (type->name)
        return type;
    named->name = pl_intern(image, qualified);
    return named;
}

static enum pl_type_kind base_kind(Dwarf_Die *die)
{
    Dwarf_Word encoding = 0;

    die_number(die, DW_AT_encoding, &encoding);
    return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ? PL_TYPE_FLOAT
                                                                        : PL_TYPE_INTEGER;
}

static const struct pl_type *read_aggregate(struct pl_image *image, Dwarf_Die *die, int64_t size)
{
    bool is_union = dwarf_tag(die) == DW_TAG_union_type;
    struct pl_type *type = type_new(image, die, is_union ? PL_TYPE_UNION : PL_TYPE_STRUCT, size);

    type->is_declaration = dwarf_hasattr(die, DW_AT_declaration);
    type->is_anonymous = !dwarf_diename(die);
    return type;
}

static const struct pl_type *make_type(struct pl_image *image, Dwarf_Die *die, unsigned depth)
{
    Dwarf_Word size = 0;
    Dwarf_Die elsewhere;

    if (dwarf_hasattr(die, DW_AT_signature) && die_reference(die, DW_AT_signature, &elsewhere))
        return read_type(image, &elsewhere, depth + 1);
    if (die_number(die, DW_AT_byte_size, &size) && size > MAX_TYPE_SIZE)
        return &pl_void_type;
    switch (dwarf_tag(die)) {
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        return read_type_of(image, die, depth);
    case DW_TAG_typedef:
        return read_typedef(image, die, depth);
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        return type_new(image, die, base_kind(die), size);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return type_new(image, die, PL_TYPE_POINTER, pl_image_address_size(image));
    case DW_TAG_array_type:
        return read_array(image, die, depth);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return read_aggregate(image, die, size);
    case DW_TAG_subroutine_type:
    case DW_TAG_subprogram:
        return type_new(image, die, PL_TYPE_FUNCTION, 0);
    default:
        return &pl_void_type;
    }
}

static const struct pl_type *read_type(struct pl_image *image, Dwarf_Die *die, unsigned depth)
{
    GHashTable *by_die = model_of(image)->by_die;
    const struct pl_type *type = g_hash_table_lookup(by_die, die->addr);

    if (!type && depth > MAX_TYPE_DEPTH)
        pl_warn_of_cycle(image);
    if (type || depth > MAX_TYPE_DEPTH)
        return type ?: &pl_void_type;
    type = make_type(image, die, depth);
    g_hash_table_insert(by_die, die->addr, (void *)type);
    return type;
}

const struct pl_type *pl_type_from(struct pl_image *image, Dwarf_Die *type)
{
    return read_type(image, type, 0);
}

const struct pl_type *pl_type_of(struct pl_image *image, Dwarf_Die *owner)
{
    return completed(read_type_of(image, owner, 0));
}

static const struct pl_type *declared_target(const struct pl_type *type)
{
    struct pl_type *lazy = (struct pl_type *)type;

    if (!type->target)
        lazy->target = read_type_of(type->image, &lazy->die, 0);
    return type->target;
}

const struct pl_type *pl_type_target(const struct pl_type *type)
{
    return completed(declared_target(type));
}

const struct pl_type *pl_type_element(const struct pl_type *type)
{
    return type->kind == PL_TYPE_ARRAY ? type->target : NULL;
}

/* Members */

/* Fails for a virtual base, whose place is known only at run time. */
static bool member_offset(Dwarf_Die *die, Dwarf_Word *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;

    *offset = 0;
    if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
        dwarf_formudata(&attribute, offset) == 0)
        return true;
    if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 ||
        ops[0].atom != DW_OP_plus_uconst)
        return false;
    *offset = ops[0].number;
    return true;
}

static void place_bit_field(const struct pl_type *owner, Dwarf_Die *die, struct pl_member *member)
{
    Dwarf_Word first = 0, unit = member->size;
    Dwarf_Attribute attribute;
    Dwarf_Sword from_top;

    /* The older attribute counts from the most significant bit of a storage unit. */
    if (!die_number(die, DW_AT_data_bit_offset, &first) &&
        dwarf_attr(die, DW_AT_bit_offset, &attribute)) {
        if (dwarf_whatform(&attribute) == DW_FORM_sdata)
            dwarf_formsdata(&attribute, &from_top);
        else
            from_top = die_number(die, DW_AT_bit_offset, &first) ? (Dwarf_Sword)first : 0;
        die_number(die, DW_AT_byte_size, &unit);
        first = owner->image->header.e_ident[EI_DATA] == ELFDATA2MSB
                    ? (Dwarf_Word)from_top
                    : 8 * unit - from_top - member->bits;
    }
    first += 8 * member->offset;
    member->offset = first / 8;
    member->size = (first % 8 + member->bits + 7) / 8;
}

/* A class can be its own base only in damaged debug info, which may also chain them without end. */
static int64_t read_base(struct pl_type *owner, const struct pl_type *base)
{
    struct model *model = model_of(owner->image);

    if (model->base_depth == MAX_TYPE_DEPTH)
        return base->size;
    model->base_depth++;
    int64_t size = pl_size_as_base(base);
    model->base_depth--;
    owner->has_virtual_bases |= base->has_virtual_bases;
    return size;
}

static void read_member(struct pl_type *owner, Dwarf_Die *die)
{
    struct pl_member member = {.name = dwarf_diename(die)};
    bool is_base = dwarf_tag(die) == DW_TAG_inheritance;
    Dwarf_Word bits;

    if (dwarf_hasattr(die, DW_AT_declaration))
        return;
    if (!member_offset(die, &member.offset)) {
        owner->has_virtual_bases |= is_base;
        return;
    }
    member.type = pl_type_of(owner->image, die);
    member.size = is_base ? read_base(owner, member.type) : member.type->size;
    if (die_number(die, DW_AT_bit_size, &bits) && bits <= UINT8_MAX) {
        member.bits = bits;
        place_bit_field(owner, die, &member);
    }
    if (member.offset <= (uint64_t)owner->size)
        g_array_append_val(owner->members, member);
}

/* The variants of a Rust enum become members that overlap, as a union's do. */
static void read_members(struct pl_type *owner, Dwarf_Die *parent, unsigned depth)
{
    FOR_EACH_CHILD (die, parent) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
            read_member(owner, &die);
        else if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && depth < MAX_TYPE_DEPTH)
            read_members(owner, &die, depth + 1);
    }
}

static int compare_members(const void *left, const void *right)
{
    const struct pl_member *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

const struct pl_member *pl_type_member(const struct pl_type *type, size_t index)
{
    struct pl_type *lazy = (struct pl_type *)type;

    if (!type_is_aggregate(type))
        return NULL;
    if (!type->members) {
        lazy->members = g_array_new(FALSE, FALSE, sizeof(struct pl_member));
        read_members(lazy, &lazy->die, 0);
        struct model *model = model_of(type->image);
        if (type->has_virtual_bases && model->base_depth < MAX_TYPE_DEPTH) {
            model->base_depth++;
            pl_place_virtual_bases(lazy);
            model->base_depth--;
        }
        g_array_sort(lazy->members, compare_members);
        for (unsigned i = 1; i < type->members->len; i++) {
            const struct pl_member *member = &g_array_index(type->members, struct pl_member, i);
            lazy->members_overlap |= member[-1].offset + MAX(member[-1].size, 1) > member->offset;
        }
    }
    return index < type->members->len ? &g_array_index(type->members, struct pl_member, index)
                                      : NULL;
}

/* Names */

static const char *keyword_of(int tag)
{
    return tag == DW_TAG_structure_type     ? "struct "
           : tag == DW_TAG_class_type       ? "class "
           : tag == DW_TAG_union_type       ? "union "
           : tag == DW_TAG_enumeration_type ? "enum "
                                            : "";
}

static const char *name_within(const struct pl_type *type, unsigned depth);

static char *array_name(const struct pl_type *type, unsigned depth)
{
    g_autoptr(GString) bounds = g_string_new(NULL);

    for (; type->kind == PL_TYPE_ARRAY; type = type->target)
        if (type->count)
            g_string_append_printf(bounds, "[%" PRIu64 "]", type->count);
        else
            g_string_append(bounds, "[]");
    return g_strconcat(name_within(type, depth + 1), bounds->str, NULL);
}

static char *make_name(struct pl_type *type, unsigned depth)
{
    const char *name = dwarf_diename(&type->die);
    int tag = dwarf_tag(&type->die);

    if (type->kind == PL_TYPE_ARRAY)
        return array_name(type, depth);
    if (type->kind == PL_TYPE_FUNCTION)
        return g_strconcat(name_within(declared_target(type), depth + 1), " ()", NULL);
    if (type->kind == PL_TYPE_POINTER && !name) {
        const struct pl_type *target = declared_target(type);
        if (target->kind == PL_TYPE_FUNCTION)
            return g_strconcat(name_within(declared_target(target), depth + 1), " (*)()", NULL);
        name = name_within(target, depth + 1);
        return g_strconcat(name, g_str_has_suffix(name, "*") ? "" : " ",
                           tag == DW_TAG_pointer_type ? "*" : "&", NULL);
    }
    return g_strconcat(keyword_of(tag), pl_die_qualifier(type->image, &type->die),
                       name ?: "(anonymous)", NULL);
}

static const char *name_within(const struct pl_type *type, unsigned depth)
{
    struct pl_type *lazy = (struct pl_type *)type;
    Dwarf_Die unit;

    /* A struct without a tag may be met before its typedef, which names it when it is read. */
    if (!type->name && type->is_anonymous && dwarf_diecu(&lazy->die, &unit, NULL, NULL))
        pl_catalog_structs(type->image, &unit);
    if (!type->name && depth <= MAX_TYPE_DEPTH) {
        g_autofree char *name = make_name(lazy, depth);
        lazy->name = pl_intern(type->image, name);
    }
    return type->name ?: "...";
}

const char *pl_type_name(const struct pl_type *type)
{
    return name_within(type, 0);
}

uint64_t pl_type_size(const struct pl_type *type)
{
    return type->size;
}

enum pl_type_kind pl_type_kind(const struct pl_type *type)
{
    return type->kind;
}
