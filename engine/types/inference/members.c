#include "engine/types/inference/members.h"

#include "engine/types/inference/resolve.h"
#include "engine/types/model/layout.h"
#include "engine/types/values/series.h"

/* The members that one access may be to. */
struct member_list {
    const struct pl_type *type;
    int64_t offset; /* the one that is being looked at */
    unsigned size;
    int64_t extent; /* from it to the end of its longest member */
    unsigned count;
    bool overflows;
    struct pl_alternative items[MAX_ALTERNATIVES];
};

static const char *member_path(struct pl_image *image, const struct leaf *leaf)
{
    if (!leaf->depth)
        return NULL;

    g_autoptr(GString) path = g_string_new(leaf->names[0]);
    for (unsigned i = 1; i < leaf->depth; i++)
        g_string_append(g_string_append_c(path, '.'), leaf->names[i]);
    return pl_intern(image, path->str);
}

static void add_leaf(void *data, const struct leaf *leaf)
{
    struct member_list *list = data;
    struct pl_alternative item = {leaf->is_bit_field ? list->offset
                                                     : MAX(list->offset, leaf->offset),
                                  member_path(list->type->image, leaf),
                                  leaf->is_padding ? list->size : leaf->size, list->type};

    list->extent =
        MAX(list->extent, leaf->is_padding ? list->size : leaf->offset + leaf->size - list->offset);
    for (unsigned i = 0; i < list->count; i++)
        if (list->items[i].member == item.member && list->items[i].offset == item.offset &&
            pl_type_same(list->items[i].type, item.type))
            return;
    list->overflows |= list->count == MAX_ALTERNATIVES;
    if (!list->overflows)
        list->items[list->count++] = item;
}

/* The storage unit of a bit field may start with padding. */
static void add_leaves(struct member_list *list, const struct pl_type *type)
{
    struct leaf leaf;
    unsigned skip = 0;

    pl_type_leaf(type, list->offset, list->size, &leaf);
    while (leaf.is_padding && skip + 1 < list->size && list->offset + skip + 1 < type->size) {
        skip++;
        pl_type_leaf(type, list->offset + skip, list->size - skip, &leaf);
    }
    if (leaf.has_alternatives)
        pl_type_visit_leaves(type, list->offset + skip, list->size - skip, add_leaf, list);
    else
        add_leaf(list, &leaf);
}

/* What holds all the arms of a union that has too many to list. */
static const char *enclosing_path(const struct pl_type *type, int64_t offset, unsigned size)
{
    struct leaf leaf;

    pl_type_leaf(type, offset, size, &leaf);
    leaf.depth = leaf.common_depth;
    return member_path(type->image, &leaf);
}

static const char *joined_names(const struct member_list *list)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (unsigned i = 0; i < list->count; i++) {
        bool is_new = list->items[i].member;

        for (unsigned j = 0; j < i; j++)
            is_new &= list->items[j].member != list->items[i].member;
        if (is_new)
            g_string_append(g_string_append(names, names->len ? "|" : ""), list->items[i].member);
    }
    return names->len ? pl_intern(list->type->image, names->str) : NULL;
}

static int compare_offsets(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    const struct pl_alternative *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void keep_alternatives(struct pl_access *access, struct member_list *list, GPtrArray *owned)
{
    g_ptr_array_add(owned, g_memdup2(list->items, list->count * sizeof(*list->items)));
    access->alternative_count = list->count;
    access->alternatives = owned->pdata[owned->len - 1];
}

int64_t pl_describe_member(struct pl_access *access, const struct pl_type *type,
                           const struct offsets *offsets, unsigned size, GPtrArray *owned)
{
    struct member_list list = {.type = type, .size = size};
    int64_t extent = size;

    access->type = type;
    access->offset = offsets->items[0];
    access->size = size;
    access->alternative_count = 0;
    access->alternatives = NULL;
    if (type->kind == PL_TYPE_PSEUDO)
        return size;
    for (unsigned i = 0; i < offsets->count; i++) {
        list.offset = offsets->items[i];
        list.extent = 1;
        add_leaves(&list, type);
        extent = MIN(extent, list.extent);
    }
    g_qsort_with_data(list.items, (int)list.count, sizeof(*list.items), compare_offsets, NULL);
    access->offset = list.items->offset;
    access->size = list.items->size;
    if (list.overflows) {
        access->member = offsets->count == 1 ? enclosing_path(type, list.offset, size) : NULL;
    } else if (list.count == 1) {
        access->member = list.items->member;
    } else {
        access->member = joined_names(&list);
        keep_alternatives(access, &list, owned);
    }
    return extent;
}

void pl_describe_holders(struct pl_access *access, struct type_analysis *analysis,
                         const struct effect *effect, GPtrArray *owned)
{
    const struct origin *join = origin_of(analysis->dataflow, effect->address.origin);
    struct member_list list = {.size = effect->op->memory.size};
    bool has_member = false;
    struct offsets offsets;

    if (join->kind < ORIGIN_CHOICE || access->type->kind != PL_TYPE_POINTER)
        return;
    pl_origin_inputs(analysis->dataflow, effect->address.origin);
    for (uint32_t i = 0; i < join->input_count; i++) {
        struct referent holder = pl_resolve_input(analysis, effect->address.origin, i,
                                                  effect->address.offset, list.size);

        if (!holder.type || holder.is_hint ||
            !pl_type_embeds(holder.type, holder.offset, access->type) ||
            !pl_possible_offsets(&holder, list.size, &offsets))
            return;
        list.type = holder.type;
        has_member |= type_is_aggregate(holder.type);
        for (unsigned j = 0; j < offsets.count; j++) {
            list.offset = offsets.items[j];
            add_leaves(&list, holder.type);
        }
    }
    if (has_member && list.count > 1 && !list.overflows)
        keep_alternatives(access, &list, owned);
}
