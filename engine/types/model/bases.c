#include "engine/types/model/bases.h"

#include "engine/types/model/dies.h"
#include "engine/types/model/layout.h"

enum {
    MAX_VIRTUAL_BASES = 64,
    WORDS_BEFORE_SLOTS =
        2,             /* going back from a vtable's start: the type, and the offset to the top */
    MAX_VISITS = 4096, /* of classes and members, for one question */
};

/* Stands for the virtual bases of a class when their places cannot be worked out. */
static const struct pl_type unplaced_bases = {
    .kind = PL_TYPE_PSEUDO, .name = "(virtual bases)", .layout = &unplaced_bases};

struct hierarchy {
    unsigned count, visits;
    const struct pl_type *bases[MAX_VIRTUAL_BASES]; /* the virtual ones, in the ABI's order */
    bool is_primary[MAX_VIRTUAL_BASES];             /* it shares another class's vtable pointer */
    bool is_incomplete;
};

/* DWARF does not say either of these, so each way is tried against the size of the class. */
struct layout_rules {
    bool aligns_to_word;     /* nothing is aligned to more than a word */
    bool fills_tail_padding; /* of a class that may be plain old data */
};

static bool is_virtual(Dwarf_Die *inheritance)
{
    Dwarf_Word virtuality;
    return die_number(inheritance, DW_AT_virtuality, &virtuality) && virtuality;
}

static int64_t data_end(const struct pl_type *type, unsigned *visits)
{
    const struct pl_member *member;
    int64_t end = 0;

    for (size_t i = 0; (member = pl_type_member(type, i)) && ++*visits < MAX_VISITS; i++) {
        bool is_base = !member->name && member->type->kind == PL_TYPE_STRUCT;
        int64_t size = is_base ? data_end(member->type, visits) : (int64_t)member->size;

        if (!member->is_virtual_base && size)
            end = MAX(end, (int64_t)member->offset + size);
    }
    return end;
}

int64_t pl_size_as_base(const struct pl_type *type)
{
    unsigned visits = 0;

    pl_type_member(type, 0);
    return type->has_virtual_bases ? data_end(type, &visits) : type->size;
}

static bool is_dynamic(const struct pl_type *type)
{
    pl_type_member(type, 0);
    return type->has_virtual_bases || dwarf_hasattr((Dwarf_Die *)&type->die, DW_AT_containing_type);
}

static bool is_nearly_empty(const struct pl_type *type)
{
    unsigned visits = 0;
    return is_dynamic(type) && data_end(type, &visits) == pl_image_address_size(type->image);
}

static unsigned number_of(struct hierarchy *hierarchy, const struct pl_type *base)
{
    for (unsigned i = 0; i < hierarchy->count; i++)
        if (pl_type_name(hierarchy->bases[i]) == pl_type_name(base))
            return i;
    hierarchy->is_incomplete |= hierarchy->count == MAX_VIRTUAL_BASES;
    hierarchy->count = MIN(hierarchy->count + 1, MAX_VIRTUAL_BASES);
    hierarchy->bases[hierarchy->count - 1] = base;
    return hierarchy->count - 1;
}

/* Returns a bit for each of the class's virtual bases. *primary gets the one at its start. */
static uint64_t walk_bases(struct hierarchy *hierarchy, const struct pl_type *type,
                           const struct pl_type **primary, unsigned depth)
{
    bool has_dynamic_base = false;
    uint64_t own = 0;

    FOR_EACH_CHILD (die, (Dwarf_Die *)&type->die) {
        if (dwarf_tag(&die) != DW_TAG_inheritance)
            continue;

        const struct pl_type *base = pl_type_of(type->image, &die), *ignored;
        if (base->kind != PL_TYPE_STRUCT || base->is_declaration || depth == MAX_TYPE_DEPTH ||
            ++hierarchy->visits > MAX_VISITS) {
            hierarchy->is_incomplete = true;
            continue;
        }
        if (is_virtual(&die))
            own |= UINT64_C(1) << number_of(hierarchy, base);
        else
            has_dynamic_base |= is_dynamic(base);
        own |= walk_bases(hierarchy, base, &ignored, depth + 1);
    }
    for (unsigned i = 0; !has_dynamic_base && i < hierarchy->count; i++)
        if (own >> i & 1 && !hierarchy->is_primary[i] && is_nearly_empty(hierarchy->bases[i])) {
            has_dynamic_base = hierarchy->is_primary[i] = true;
            *primary = hierarchy->bases[i];
        }
    return own;
}

static int64_t alignment_of(const struct pl_type *type, struct layout_rules rules, unsigned *visits)
{
    const struct pl_member *member;
    Dwarf_Word stated;

    while (type->kind == PL_TYPE_ARRAY)
        type = type->target;
    if (!type->image || type->size <= 0)
        return 1;

    int64_t most = type->size & -type->size, word = pl_image_address_size(type->image);
    if (die_number((Dwarf_Die *)&type->die, DW_AT_alignment, &stated) && stated)
        return (int64_t)MIN(stated, (uint64_t)most);
    if (!type_is_aggregate(type))
        return rules.aligns_to_word ? MIN(most, word) : most;

    int64_t alignment = is_dynamic(type) ? word : 1;
    for (size_t i = 0; (member = pl_type_member(type, i)) && ++*visits < MAX_VISITS; i++) {
        int64_t inner = member->is_virtual_base ? 1 : alignment_of(member->type, rules, visits);
        alignment = MAX(alignment, inner);
    }
    return MIN(alignment, most);
}

static int64_t round_up(int64_t size, int64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* Where the members that are no virtual bases end, for what is laid out after them. */
static int64_t used_end(const struct pl_type *type, struct layout_rules rules)
{
    const struct pl_member *member;
    unsigned visits = 0;
    int64_t end = data_end(type, &visits);

    if (!end || rules.fills_tail_padding)
        return end;
    if (!is_dynamic(type))
        return type->size;
    for (size_t i = 0; (member = pl_type_member(type, i)); i++)
        if (!member->is_virtual_base && member->size > 1 && !is_dynamic(member->type))
            end = MAX(end, (int64_t)(member->offset + member->size));
    return end;
}

/* Returns whether the class comes out at its stated size. A base that takes no room gets -1. */
static bool lay_out(const struct pl_type *type, const struct hierarchy *hierarchy,
                    struct layout_rules rules, int64_t *offsets)
{
    unsigned visits = 0;
    int64_t end = MAX(used_end(type, rules), pl_image_address_size(type->image));
    int64_t alignment = alignment_of(type, rules, &visits);

    for (unsigned i = 0; i < hierarchy->count; i++) {
        int64_t size = hierarchy->is_primary[i] ? 0 : used_end(hierarchy->bases[i], rules);
        int64_t own = alignment_of(hierarchy->bases[i], rules, &visits);

        offsets[i] = size ? round_up(end, own) : -1;
        end = size ? offsets[i] + size : end;
        alignment = MAX(alignment, own);
    }
    return visits < MAX_VISITS && round_up(end, alignment) == type->size;
}

/* Fails unless all the rules that give the stated size agree. */
static bool find_offsets(const struct pl_type *type, const struct hierarchy *hierarchy,
                         int64_t *offsets)
{
    int64_t other[MAX_VIRTUAL_BASES];
    bool found = false;

    for (unsigned way = 0; way < 4 && !hierarchy->is_incomplete; way++) {
        if (!lay_out(type, hierarchy, (struct layout_rules){way & 1, way & 2}, other))
            continue;
        if (found && memcmp(offsets, other, hierarchy->count * sizeof(*other)) != 0)
            return false;
        memcpy(offsets, other, hierarchy->count * sizeof(*other));
        found = true;
    }
    return found;
}

static void add_base(struct pl_type *type, const struct pl_type *base, int64_t offset, int64_t size,
                     bool is_virtual_base)
{
    struct pl_member member = {
        .type = base, .offset = offset, .size = size, .is_virtual_base = is_virtual_base};

    if (size > 0 && offset + size <= type->size)
        g_array_append_val(type->members, member);
}

void pl_place_virtual_bases(struct pl_type *type)
{
    struct hierarchy hierarchy = {0};
    const struct pl_type *primary = NULL;
    int64_t offsets[MAX_VIRTUAL_BASES];

    walk_bases(&hierarchy, type, &primary, 0);
    /* Wherever the class is, that word is its vtable pointer. */
    if (primary)
        add_base(type, primary, 0, pl_image_address_size(type->image), false);
    if (!find_offsets(type, &hierarchy, offsets)) {
        int64_t start = pl_size_as_base(type);
        add_base(type, &unplaced_bases, start, type->size - start, true);
        return;
    }
    for (unsigned i = 0; i < hierarchy.count; i++)
        if (offsets[i] >= 0)
            add_base(type, hierarchy.bases[i], offsets[i], pl_size_as_base(hierarchy.bases[i]),
                     true);
}

/* Compilers write: dup, deref, a constant, minus, deref, plus. */
static bool is_in_slot(Dwarf_Die *inheritance, int64_t slot)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;

    if (!dwarf_attr(inheritance, DW_AT_data_member_location, &attribute) ||
        dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 6 ||
        ops[3].atom != DW_OP_minus)
        return false;

    bool is_literal = ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31;
    return (is_literal ? (uint64_t)(ops[2].atom - DW_OP_lit0) : ops[2].number) == -(uint64_t)slot;
}

/* Lists the virtual bases in the order of their slots: those of the primary base come first. Fails
 * if that is virtual, as then other offsets lie between. */
static bool list_slots(struct hierarchy *slots, const struct pl_type *type, unsigned depth)
{
    const struct pl_member *first = pl_type_member(type, 0);
    const struct pl_type *primary = NULL;

    if (first && !first->name && first->type->has_virtual_bases &&
        (depth == MAX_TYPE_DEPTH || !list_slots(slots, first->type, depth + 1)))
        return false;
    memset(slots->is_primary, 0, sizeof(slots->is_primary));
    walk_bases(slots, type, &primary, 0);
    return !primary && !slots->is_incomplete;
}

/* DWARF gives the slots only of the bases that a class names itself. */
static const struct pl_type *base_in_slot(const struct pl_type *type, int64_t slot)
{
    int64_t word = pl_image_address_size(type->image),
            index = slot / -word - WORDS_BEFORE_SLOTS - 1;
    struct hierarchy slots = {0};

    FOR_EACH_CHILD (die, (Dwarf_Die *)&type->die)
        if (dwarf_tag(&die) == DW_TAG_inheritance && is_in_slot(&die, slot))
            return pl_type_of(type->image, &die);
    return list_slots(&slots, type, 0) && index >= 0 && index < slots.count ? slots.bases[index]
                                                                            : NULL;
}

const struct pl_type *pl_virtual_base_at(const struct pl_type *type, int64_t offset, int64_t slot)
{
    const struct pl_type *base = NULL;

    for (unsigned depth = 0; !base && depth < MAX_TYPE_DEPTH; depth++) {
        if (!offset && pl_type_member(type, 0) && type->has_virtual_bases)
            base = base_in_slot(type, slot);
        if (!pl_type_descend(&type, &offset))
            break;
    }
    return base;
}

int64_t pl_virtual_base_offset(const struct pl_type *type, const struct pl_type *base)
{
    const struct pl_member *member;

    for (size_t i = 0; (member = pl_type_member(type, i)); i++)
        if (member->is_virtual_base && pl_type_same(member->type, base))
            return (int64_t)member->offset;
    return -1;
}
