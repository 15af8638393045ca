#include "engine/types/model/layout.h"

enum {
    /* Unions within unions multiply the ways to one byte, so each search has a budget. */
    MAX_SEARCH_STEPS = 4096,
    MAX_EMBEDDINGS = 64,
};

/* Older code declares its flexible arrays with one element. */
static bool is_open_ended(const struct pl_type *type)
{
    for (unsigned depth = 0; depth < MAX_TYPE_DEPTH; depth++) {
        if (type->kind == PL_TYPE_ARRAY)
            return type->count <= 1 && type->target->size > 0;
        if (!pl_type_member(type, 0))
            return false;
        type = pl_type_member(type, type->members->len - 1)->type;
    }
    return false;
}

bool pl_type_holds(const struct pl_type *type, int64_t offset)
{
    return offset >= 0 && (offset < type->size || (offset < MAX_TYPE_SIZE && is_open_ended(type)));
}

/* The next member from *index on that holds the offset, or NULL. */
static const struct pl_member *next_holder(const struct pl_type *type, int64_t offset,
                                           unsigned *index)
{
    if (!type->members)
        pl_type_member(type, 0);
    if (offset < 0 || !type->members)
        return NULL;
    for (unsigned high = *index || type->members_overlap ? 0 : type->members->len;
         *index + 1 < high;) {
        unsigned middle = (*index + high) / 2;
        if (g_array_index(type->members, struct pl_member, middle).offset <= (uint64_t)offset)
            *index = middle;
        else
            high = middle;
    }
    while (*index < type->members->len) {
        const struct pl_member *member = &g_array_index(type->members, struct pl_member, *index);
        bool is_last = ++*index == type->members->len;

        if (member->offset > (uint64_t)offset)
            break;
        if (offset - member->offset < member->size ||
            ((is_last || type->kind == PL_TYPE_UNION) && is_open_ended(member->type)))
            return member;
    }
    return NULL;
}

bool pl_leaf_matches(const struct leaf *leaf, int64_t offset, unsigned size)
{
    return !leaf->is_padding &&
           (leaf->is_bit_field || (leaf->offset == offset && leaf->size == size));
}

struct leaf_search {
    int64_t offset;
    unsigned size;
    unsigned steps;
    int best_score;
    struct leaf *best;
    leaf_visitor *visit; /* with this, the best score is known already */
    void *data;
    struct leaf here;
};

static bool scalars_agree(const struct pl_type *a, const struct pl_type *b)
{
    return a->kind == b->kind && a->size == b->size &&
           (a->kind != PL_TYPE_POINTER || pl_type_same(pl_type_target(a), pl_type_target(b)));
}

enum leaf_score {
    SCORE_PADDING = 1,
    SCORE_PART,
    SCORE_UNNAMED, /* the tag of a Rust enum, which may be kept within one of its fields */
    SCORE_BIT_FIELD,
    SCORE_WHOLE,
};

static void offer_leaf(struct leaf_search *search, const struct pl_member *via)
{
    const struct leaf *here = &search->here;
    struct leaf *best = search->best;
    int score = here->is_padding                                       ? SCORE_PADDING
                : !pl_leaf_matches(here, search->offset, search->size) ? SCORE_PART
                : here->is_bit_field                                   ? SCORE_BIT_FIELD
                : via && !via->name                                    ? SCORE_UNNAMED
                                                                       : SCORE_WHOLE;

    if (search->visit) {
        if (score == search->best_score)
            search->visit(search->data, here);
    } else if (score > search->best_score) {
        memcpy(best, here, offsetof(struct leaf, names) + here->depth * sizeof(char *));
        best->common_depth = here->depth;
        search->best_score = score;
    } else if (score == search->best_score) {
        unsigned same = 0;

        while (same < MIN(best->common_depth, here->depth) &&
               here->names[same] == best->names[same])
            same++;
        best->common_depth = same;
        best->has_alternatives = !here->is_padding;
        best->is_ambiguous |= !scalars_agree(here->type, best->type);
    }
}

static void search_leaf(struct leaf_search *search, const struct pl_type *type, int64_t start,
                        const struct pl_member *via, bool in_array, unsigned depth)
{
    struct leaf *here = &search->here;
    const struct pl_member *member;
    bool found = false;

    for (; type->kind == PL_TYPE_ARRAY && type->target->size; type = type->target) {
        start = search->offset - wrap_offset(search->offset - start, type->target->size);
        in_array = true;
    }
    for (unsigned i = 0; depth < MAX_TYPE_DEPTH && search->steps++ < MAX_SEARCH_STEPS &&
                         (member = next_holder(type, search->offset - start, &i));) {
        unsigned names = here->depth;
        if (member->name)
            here->names[here->depth++] = member->name;
        here->parent = type;
        search_leaf(search, member->type, start + member->offset, member, in_array, depth + 1);
        here->depth = names;
        found = true;
    }
    if (found)
        return;
    here->type = type;
    here->offset = start;
    here->is_bit_field = via && via->bits;
    here->size = here->is_bit_field ? (int64_t)via->size : type->size;
    here->is_padding = type_is_aggregate(type);
    here->in_array = in_array;
    offer_leaf(search, via);
}

static void find_best_leaf(struct leaf_search *search, const struct pl_type *type, int64_t offset,
                           unsigned size, struct leaf *leaf)
{
    search->offset = offset;
    search->size = size;
    search->steps = search->best_score = search->here.depth = search->here.common_depth = 0;
    search->here.is_ambiguous = search->here.has_alternatives = false;
    search->here.parent = NULL;
    search->visit = NULL;
    search->best = leaf;
    search_leaf(search, type, 0, NULL, false, 0);
}

void pl_type_leaf(const struct pl_type *type, int64_t offset, unsigned size, struct leaf *leaf)
{
    struct leaf_search search;
    find_best_leaf(&search, type, offset, size, leaf);
}

void pl_type_visit_leaves(const struct pl_type *type, int64_t offset, unsigned size,
                          leaf_visitor *visit, void *data)
{
    struct leaf_search search;
    struct leaf best;

    find_best_leaf(&search, type, offset, size, &best);
    search.steps = 0;
    search.visit = visit;
    search.data = data;
    search_leaf(&search, type, 0, NULL, false, 0);
}

bool pl_type_has_leaf(const struct pl_type *type, int64_t offset, unsigned size)
{
    struct leaf leaf;

    pl_type_leaf(type, offset, size, &leaf);
    return pl_leaf_matches(&leaf, offset, size);
}

static bool embeds(const struct pl_type *outer, int64_t offset, const struct pl_type *inner,
                   unsigned *steps)
{
    const struct pl_member *member;

    if (offset == 0 &&
        (type_is_scalar(outer) ? outer->kind == inner->kind && outer->size == inner->size
                               : pl_type_same(outer, inner)))
        return true;
    if (++*steps > MAX_SEARCH_STEPS || (outer->size < inner->size && type_is_aggregate(outer)))
        return false;
    if (outer->kind == PL_TYPE_ARRAY)
        return embeds(outer->target, wrap_offset(offset, outer->target->size), inner, steps);
    for (unsigned i = 0; (member = next_holder(outer, offset, &i));)
        if (embeds(member->type, offset - member->offset, inner, steps))
            return true;
    return false;
}

bool pl_type_embeds(const struct pl_type *outer, int64_t offset, const struct pl_type *inner)
{
    unsigned steps = 0;
    return embeds(outer, offset, inner, &steps);
}

static void find_embeddings(const struct pl_type *outer, int64_t start, const struct pl_type *inner,
                            GArray *offsets, unsigned *steps)
{
    const struct pl_member *member;

    for (size_t i = 0; (member = pl_type_member(outer, i)) && offsets->len < MAX_EMBEDDINGS; i++) {
        int64_t offset = start + member->offset;

        if (!type_is_aggregate(member->type) || member->type->size < inner->size)
            continue;
        if (pl_type_same(member->type, inner))
            g_array_append_val(offsets, offset);
        else if (++*steps < MAX_SEARCH_STEPS)
            find_embeddings(member->type, offset, inner, offsets, steps);
    }
}

void pl_type_embeddings(const struct pl_type *outer, const struct pl_type *inner, GArray *offsets)
{
    unsigned steps = 0;
    find_embeddings(outer, 0, inner, offsets, &steps);
}

static void add_enclosures(const struct pl_type *type, int64_t offset, struct enclosures *found)
{
    const struct pl_member *member;

    for (; type->kind == PL_TYPE_ARRAY; type = type->target)
        offset = wrap_offset(offset, type->target->size);
    if (!type_is_aggregate(type) || found->count == MAX_ENCLOSURES)
        return;
    found->items[found->count].type = type;
    found->items[found->count++].offset = offset;
    for (unsigned i = 0; (member = next_holder(type, offset, &i));)
        add_enclosures(member->type, offset - member->offset, found);
}

void pl_type_enclosures(const struct pl_type *type, int64_t offset, struct enclosures *enclosures)
{
    enclosures->count = 0;
    add_enclosures(type, offset, enclosures);
}

bool pl_type_descend(const struct pl_type **type, int64_t *offset)
{
    unsigned index = 0;

    if ((*type)->kind == PL_TYPE_ARRAY) {
        *type = (*type)->target;
        *offset = wrap_offset(*offset, (*type)->size);
        return true;
    }
    const struct pl_member *member = next_holder(*type, *offset, &index);
    if (!member || member->bits || next_holder(*type, *offset, &index))
        return false;
    *type = member->type;
    *offset -= member->offset;
    return true;
}

/* Returns how far the offset is from the same byte of the first element, or -1. */
static int64_t index_excess(const struct pl_type *type, int64_t offset, uint64_t stride,
                            unsigned *steps)
{
    const struct pl_member *member;
    int64_t excess = -1;

    if (++*steps > MAX_SEARCH_STEPS)
        return -1;
    while (type->kind == PL_TYPE_ARRAY && type->target->kind == PL_TYPE_ARRAY)
        type = type->target;
    if (type->kind == PL_TYPE_ARRAY && type->target->size) {
        int64_t size = type->target->size, within = offset % size;

        if (stride % size == 0)
            return offset - within;
        excess = index_excess(type->target, within, stride, steps);
        /* The stride that was worked out may be only a factor of the true one. */
        return excess < 0 && size % stride == 0 ? offset - within : excess;
    }
    for (unsigned i = 0; excess < 0 && (member = next_holder(type, offset, &i));)
        excess = index_excess(member->type, offset - member->offset, stride, steps);
    return excess;
}

bool pl_type_fold_index(const struct pl_type *type, int64_t *offset, uint64_t stride)
{
    unsigned steps = 0;
    int64_t excess =
        pl_type_holds(type, *offset) ? index_excess(type, *offset, stride, &steps) : -1;

    *offset -= MAX(excess, 0);
    return excess >= 0;
}

bool pl_type_is_link(const struct pl_type *type)
{
    const struct pl_member *member;
    bool links = false;

    for (size_t i = 0; (member = pl_type_member(type, i)); i++) {
        if (!type_is_scalar(member->type) || member->size != pl_image_address_size(type->image))
            return false;
        if (member->type->kind != PL_TYPE_POINTER)
            continue;
        const struct pl_type *target = pl_type_target(member->type);
        if (target->kind == PL_TYPE_POINTER)
            target = pl_type_target(target);
        if (!pl_type_same(target, type))
            return false;
        links = true;
    }
    return links;
}
