#include "harness/truth/declared_types.h"

#include <dwarf.h>

enum {
    MAX_TYPE_DEPTH = 64, /* a type that nests deeper is opaque, which bounds every walk over one */
    MAX_BASES = 1024,    /* of one class, by every way */
};

struct declared_types {
    unsigned word_size;
    GStringChunk *texts;
    GHashTable *names;    /* by a DIE's address: its name with scopes, or its typedef's */
    GHashTable *declared; /* by a short name: a GArray of the DIEs that define it */
    GHashTable *walked;   /* the addresses of units */
    GHashTable *made;     /* by a DIE's address */
    GHashTable *named;    /* what declared_types_named() has answered */
    GPtrArray *owned, *aggregates;
    struct vtables *tables;
    unsigned nesting;
};

static const struct declared_type opaque = {.kind = DECLARED_OPAQUE};

struct declared_types *declared_types_new(unsigned word_size)
{
    struct declared_types *types = g_new(struct declared_types, 1);

    *types = (struct declared_types){
        .word_size = word_size,
        .texts = g_string_chunk_new(1 << 16),
        .names = g_hash_table_new(NULL, NULL),
        .declared =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        .walked = g_hash_table_new(NULL, NULL),
        .made = g_hash_table_new(NULL, NULL),
        .named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                       (GDestroyNotify)g_ptr_array_unref),
        .tables = vtables_new(word_size),
        .owned = g_ptr_array_new_with_free_func(g_free),
    };
    return types;
}

void declared_types_free(struct declared_types *types)
{
    g_string_chunk_free(types->texts);
    g_hash_table_unref(types->names);
    g_hash_table_unref(types->declared);
    g_hash_table_unref(types->walked);
    g_hash_table_unref(types->made);
    g_hash_table_unref(types->named);
    g_ptr_array_unref(types->owned);
    vtables_free(types->tables);
    g_clear_pointer(&types->aggregates, g_ptr_array_unref);
    g_free(types);
}

struct vtables *declared_vtables(struct declared_types *types)
{
    return types->tables;
}

/* "const struct a::b<c, d> [2]" is "b<c,d>". */
static char *short_name(const char *name)
{
    GString *last = g_string_new(NULL);
    int depth = 0;

    for (const char *at = name; *at && (depth || *at != '['); at++) {
        depth += (*at == '<') - (*at == '>');
        if (!depth && (*at == ':' || (*at == ' ' && at[1] && at[1] != '[')))
            g_string_truncate(last, 0);
        else if (*at != ' ')
            g_string_append_c(last, *at);
    }
    return g_string_free(last, FALSE);
}

static bool is_aggregate_tag(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_declaration(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_signature);
}

/* Returns the name with its scopes, or NULL. */
static const char *learn_name(struct declared_types *types, Dwarf_Die *die, const char *scope)
{
    const char *name = die_text(die, DW_AT_name), *whole = NULL;
    Dwarf_Die other;

    if (!name)
        return NULL;
    if (die_reference(die, DW_AT_specification, &other))
        whole = g_hash_table_lookup(types->names, other.addr);
    if (!whole) {
        g_autofree char *joined = scope ? g_strconcat(scope, "::", name, NULL) : NULL;
        whole = joined ? g_string_chunk_insert_const(types->texts, joined) : name;
    }
    if (dwarf_tag(die) == DW_TAG_namespace)
        return whole;
    g_hash_table_insert(types->names, die->addr, (char *)whole);
    if (dwarf_tag(die) == DW_TAG_typedef && dwarf_peel_type(die, &other) == 0 &&
        !die_text(&other, DW_AT_name) && !g_hash_table_contains(types->names, other.addr))
        g_hash_table_insert(types->names, other.addr, (char *)whole);
    if (is_declaration(die))
        return whole;

    g_autofree char *key = short_name(name);
    GArray *dies = g_hash_table_lookup(types->declared, key);
    if (!dies)
        g_hash_table_insert(types->declared, g_steal_pointer(&key),
                            dies = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)));
    g_array_append_val(dies, *die);
    return whole;
}

static void learn_scope(struct declared_types *types, Dwarf_Die *parent, const char *scope,
                        GArray *variables, unsigned depth)
{
    if (depth > MAX_DIE_DEPTH)
        return;
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(child);
        Dwarf_Attribute location;
        Dwarf_Block block;
        Dwarf_Die unit;

        if (tag == DW_TAG_variable &&
            (dwarf_attr(child, DW_AT_location, &location) ? dwarf_formblock(&location, &block) == 0
                                                          : depth == 0 || scope))
            g_array_append_val(variables, *child);
        else if (tag == DW_TAG_typedef)
            learn_name(types, child, scope);
        else if (tag == DW_TAG_namespace || is_aggregate_tag(tag))
            learn_scope(types, child, learn_name(types, child, scope) ?: scope, variables,
                        depth + 1);
        else if (tag != DW_TAG_imported_unit)
            learn_scope(types, child, NULL, variables, depth + 1);
        else if (die_reference(child, DW_AT_import, &unit) &&
                 g_hash_table_add(types->walked, unit.addr))
            learn_scope(types, &unit, scope, variables, depth + 1);
    }
}

static void learn_units(struct declared_types *types, Dwarf *dwarf, GArray *variables)
{
    Dwarf_Die root, split;
    uint8_t kind;

    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &root, &split) == 0;) {
        if (!g_hash_table_add(types->walked, root.addr))
            continue;
        learn_scope(types, &root, NULL, variables, 0);
        if (kind == DW_UT_skeleton && split.addr && dwarf_cu_getdwarf(split.cu) != dwarf)
            learn_units(types, dwarf_cu_getdwarf(split.cu), variables);
    }
}

void declared_types_add(struct declared_types *types, struct debug_units *units, GArray *variables)
{
    learn_units(types, debug_units_dwarf(units), variables);
}

static const struct declared_type *make_type(struct declared_types *types, Dwarf_Die die);

const struct declared_type *declared_type_of(struct declared_types *types, Dwarf_Die *die)
{
    Dwarf_Die type;

    return die_reference(die, DW_AT_type, &type) ? make_type(types, type) : &opaque;
}

const struct declared_type *declared_target(struct declared_types *types,
                                            const struct declared_type *pointer)
{
    Dwarf_Die die = pointer->die;

    return declared_type_of(types, &die);
}

static struct declared_type *keep(struct declared_types *types, struct declared_type type)
{
    struct declared_type *copy = g_memdup2(&type, sizeof(type));

    g_ptr_array_add(types->owned, copy);
    return copy;
}

static const struct declared_type *make_array(struct declared_types *types, Dwarf_Die *die)
{
    const struct declared_type *type = declared_type_of(types, die);
    uint64_t counts[MAX_TYPE_DEPTH];
    unsigned rank = 0;

    FOR_EACH_CHILD (range, die)
        if (dwarf_tag(range) == DW_TAG_subrange_type && rank < MAX_TYPE_DEPTH)
            counts[rank++] = die_number(range, DW_AT_count,
                                        die_number(range, DW_AT_upper_bound, UINT64_MAX) + 1 -
                                            die_number(range, DW_AT_lower_bound, 0));
    while (rank-- > 0) {
        uint64_t size;

        if (!type->size || __builtin_mul_overflow(counts[rank], type->size, &size) ||
            size > INT64_MAX || type->depth >= MAX_TYPE_DEPTH)
            return &opaque;
        type = keep(types, (struct declared_type){.kind = DECLARED_ARRAY,
                                                  .size = size,
                                                  .least_size = counts[rank] > 1 ? size : 0,
                                                  .is_open = counts[rank] <= 1,
                                                  .element = type,
                                                  .depth = type->depth + 1});
    }
    return type->kind == DECLARED_ARRAY ? type : &opaque;
}

/* A virtual base has an expression that reads the object, and so it has no offset. */
static bool member_offset(Dwarf_Die *die, uint64_t *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    *offset = 0;
    if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
        dwarf_formudata(&attribute, offset) == 0)
        return true;
    if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
        operations->atom != DW_OP_plus_uconst)
        return false;
    *offset = operations->number;
    return true;
}

/* Tools place a bit field at its first byte or at its storage unit, so it takes the whole unit. */
static void place_bit_field(Dwarf_Die *die, struct declared_member *member)
{
    uint64_t bits = die_number(die, DW_AT_bit_size, 0), unit = MAX(member->size, 1);
    uint64_t first = die_number(die, DW_AT_data_bit_offset, UINT64_MAX);

    member->is_bit_field = bits > 0;
    if (!bits || first == UINT64_MAX)
        return;
    member->offset = first / 8 / unit * unit;
    member->size = MAX(unit, (first + bits + 7) / 8 - member->offset);
}

/* The members of a Rust enum's variants lie over one another, like the arms of a union. */
static void add_members(struct declared_types *types, struct declared_type *type, Dwarf_Die *parent,
                        GArray *members, unsigned depth)
{
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(child);

        if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && depth < MAX_TYPE_DEPTH) {
            type->kind = DECLARED_UNION;
            add_members(types, type, child, members, depth + 1);
        }
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || is_declaration(child))
            continue;
        struct declared_member member = {.name = die_text(child, DW_AT_name),
                                         .type = declared_type_of(types, child),
                                         .is_base = tag == DW_TAG_inheritance};

        if (member.type->depth >= MAX_TYPE_DEPTH)
            member.type = &opaque;
        member.size = member.type->size;
        type->depth = MAX(type->depth, member.type->depth + 1);
        if (!member_offset(child, &member.offset))
            continue;
        place_bit_field(child, &member);
        if (member.offset <= type->size)
            g_array_append_val(members, member);
    }
}

/* The expression of a virtual base reads its distance from so far before the table's pointer. */
static uint64_t distance_slot(Dwarf_Die *base)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_getlocation(dwarf_attr(base, DW_AT_data_member_location, &attribute), &operations,
                          &count) != 0 ||
        count != 6 || operations[3].atom != DW_OP_minus)
        return 0;
    return operations[2].atom >= DW_OP_lit0 && operations[2].atom <= DW_OP_lit31
               ? (uint64_t)operations[2].atom - DW_OP_lit0
               : operations[2].number;
}

static bool has_virtual_member(const GArray *members, const struct declared_type *type)
{
    for (unsigned i = 0; i < members->len; i++) {
        const struct declared_member *member = &g_array_index(members, struct declared_member, i);
        if (member->is_virtual && g_strcmp0(member->type->name, type->name) == 0)
            return true;
    }
    return false;
}

/* Adds the virtual bases of the class at an offset of the whole, and those of its bases. */
static void add_virtual_bases(struct declared_types *types, struct declared_type *whole,
                              Dwarf_Die class, uint64_t offset, GArray *members, unsigned *budget)
{
    FOR_EACH_CHILD (child, &class) {
        if (dwarf_tag(child) != DW_TAG_inheritance || !*budget)
            continue;
        --*budget;

        struct declared_member base = {
            .type = declared_type_of(types, child), .is_base = true, .is_virtual = true};
        int64_t distance;
        if (member_offset(child, &base.offset)) {
            base.offset += offset;
        } else if (has_virtual_member(members, base.type)) {
            continue;
        } else if (whole->name && base.type->kind == DECLARED_STRUCT && distance_slot(child) &&
                   vtables_distance(types->tables, whole->name, whole->size, offset,
                                    distance_slot(child), &distance) &&
                   offset + distance < whole->size) {
            base.offset = offset + distance;
            base.size = base.type->size;
            g_array_append_val(members, base);
        } else {
            whole->has_virtual_base = true;
            continue;
        }
        if (base.type->kind == DECLARED_STRUCT)
            add_virtual_bases(types, whole, base.type->die, base.offset, members, budget);
    }
}

static void settle_members(struct declared_type *type, struct declared_member *members)
{
    for (unsigned i = 0; i < type->member_count; i++) {
        struct declared_member *member = &members[i];
        bool is_last = type->kind == DECLARED_UNION || i + 1 == type->member_count;

        if (member->type->kind == DECLARED_OPAQUE)
            member->size =
                (!is_last && member[1].offset > member->offset ? member[1].offset : type->size) -
                member->offset;
        member->is_open = is_last && member->type->is_open;
        if (member->is_open) {
            type->is_open = true;
            type->least_size = MIN(type->least_size, member->offset + member->type->least_size);
        }
    }
}

/* A unit that only declares a struct means the one that the others define, if they agree. */
static const struct declared_type *find_definition(struct declared_types *types, const char *name)
{
    g_autofree char *key = short_name(name);
    const GArray *dies = g_hash_table_lookup(types->declared, key);
    Dwarf_Die *found = NULL;

    for (unsigned i = 0; dies && i < dies->len; i++) {
        Dwarf_Die *die = &g_array_index(dies, Dwarf_Die, i);

        if (!is_aggregate_tag(dwarf_tag(die)) ||
            strcmp(g_hash_table_lookup(types->names, die->addr), name) != 0)
            continue;
        if (found && dwarf_bytesize(found) != dwarf_bytesize(die))
            return &opaque;
        found = found ?: die;
    }
    return found ? make_type(types, *found) : &opaque;
}

static const struct declared_type *make_aggregate(struct declared_types *types, Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    struct declared_type type = {
        .kind = tag == DW_TAG_union_type ? DECLARED_UNION : DECLARED_STRUCT,
        .name = g_hash_table_lookup(types->names, die->addr),
        .keyword = tag == DW_TAG_union_type   ? "union"
                   : tag == DW_TAG_class_type ? "class"
                                              : "struct",
        .size = MAX(dwarf_bytesize(die), 0),
        .die = *die,
    };
    Dwarf_Die definition;

    if (dwarf_hasattr(die, DW_AT_signature) && die_reference(die, DW_AT_signature, &definition))
        return make_type(types, definition);
    if (is_declaration(die))
        return type.name ? find_definition(types, type.name) : &opaque;
    if (type.name && !die_text(die, DW_AT_name))
        type.keyword = NULL;

    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct declared_member));
    unsigned budget = MAX_BASES;
    add_members(types, &type, die, list, 0);
    add_virtual_bases(types, &type, *die, 0, list, &budget);
    type.has_virtual_base |= !budget;
    type.least_size = type.size;
    type.member_count = list->len;
    struct declared_member *members = (void *)g_array_free(list, FALSE);
    g_ptr_array_add(types->owned, members);
    settle_members(&type, members);
    type.members = members;
    return keep(types, type);
}

static const struct declared_type *make_scalar(struct declared_types *types, Dwarf_Die *die,
                                               enum declared_kind kind, uint64_t usual_size)
{
    uint64_t size = die_number(die, DW_AT_byte_size, usual_size);

    return size && size <= UINT16_MAX
               ? keep(types, (struct declared_type){.kind = kind,
                                                    .name = die_text(die, DW_AT_name),
                                                    .size = size,
                                                    .least_size = size,
                                                    .die = *die})
               : &opaque;
}

static const struct declared_type *read_type(struct declared_types *types, Dwarf_Die *die)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type:
        switch (die_number(die, DW_AT_encoding, 0)) {
        case DW_ATE_complex_float:
            return &opaque;
        case DW_ATE_float:
            return make_scalar(types, die, DECLARED_FLOAT, 0);
        default:
            return make_scalar(types, die, DECLARED_INTEGER, 0);
        }
    case DW_TAG_enumeration_type:
        return make_scalar(types, die, DECLARED_INTEGER, 0);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return make_scalar(types, die, DECLARED_POINTER, types->word_size);
    case DW_TAG_array_type:
        return make_array(types, die);
    default:
        return is_aggregate_tag(dwarf_tag(die)) ? make_aggregate(types, die) : &opaque;
    }
}

static const struct declared_type *make_type(struct declared_types *types, Dwarf_Die die)
{
    if (dwarf_peel_type(&die, &die) != 0 || types->nesting > 2 * MAX_TYPE_DEPTH)
        return &opaque;

    const struct declared_type *type = g_hash_table_lookup(types->made, die.addr);
    if (type)
        return type;
    /* In damaged debug info a type may contain itself. */
    g_hash_table_insert(types->made, die.addr, (void *)&opaque);
    types->nesting++;
    type = read_type(types, &die);
    types->nesting--;
    g_hash_table_insert(types->made, die.addr, (void *)type);
    return type;
}

/* Every unit repeats the types of its headers. Those of one name and size are taken once. */
static void add_distinct(struct declared_types *types, const GArray *dies, GPtrArray *list)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (unsigned i = 0; dies && i < dies->len; i++) {
        Dwarf_Die die = g_array_index(dies, Dwarf_Die, i), peeled;

        if (dwarf_peel_type(&die, &peeled) != 0)
            continue;
        const char *name = g_hash_table_lookup(types->names, peeled.addr);
        if (!g_hash_table_add(seen, g_strdup_printf("%s %d", name ?: "", dwarf_bytesize(&peeled))))
            continue;
        const struct declared_type *type = make_type(types, peeled);
        if (type->kind >= DECLARED_STRUCT)
            g_ptr_array_add(list, (void *)type);
    }
}

const GPtrArray *declared_types_named(struct declared_types *types, const char *name)
{
    GPtrArray *list = g_hash_table_lookup(types->named, name);

    if (!list) {
        g_autofree char *key = short_name(name);
        list = g_ptr_array_new();
        add_distinct(types, g_hash_table_lookup(types->declared, key), list);
        g_hash_table_insert(types->named, g_strdup(name), list);
    }
    return list;
}

const GPtrArray *declared_aggregates(struct declared_types *types)
{
    GHashTableIter each;
    void *dies;

    if (!types->aggregates) {
        types->aggregates = g_ptr_array_new();
        for (g_hash_table_iter_init(&each, types->declared);
             g_hash_table_iter_next(&each, NULL, &dies);)
            add_distinct(types, dies, types->aggregates);
    }
    return types->aggregates;
}
