#include "engine/types/inference/alternatives.h"

#include "engine/types/model/layout.h"

enum {
    /* By which an index may have been multiplied unseen, so that it steps over whole objects. */
    MAX_HIDDEN_FACTOR = 64
};

static bool add_offset(struct offsets *offsets, int64_t offset)
{
    for (unsigned i = 0; i < offsets->count; i++)
        if (offsets->items[i] == offset)
            return true;
    if (offsets->count == MAX_ALTERNATIVES)
        return false;
    offsets->items[offsets->count++] = offset;
    return true;
}

/* The code shows how far apart the members are. Not every multiple of that need be one. */
static bool list_bounded(const struct referent *choice, unsigned size, struct offsets *offsets)
{
    struct indexing indexing = choice->indexing;
    int64_t last = choice->offset + indexing.choice_span;
    struct leaf leaf;

    if (!indexing.is_unbounded && !pl_type_holds(choice->type, last) && !choice->is_in_array)
        return false;

    bool are_whole = pl_type_has_leaf(choice->type, choice->offset, size) &&
                     pl_type_has_leaf(choice->type, last, size);
    if (indexing.choice_span / indexing.choice_stride > 4 * MAX_ALTERNATIVES)
        return false;
    for (uint64_t added = 0; added <= indexing.choice_span; added += indexing.choice_stride) {
        int64_t offset = choice->offset + (int64_t)added;

        if (!pl_type_holds(choice->type, offset))
            offset = wrap_offset(offset, choice->type->size);
        pl_type_leaf(choice->type, offset, size, &leaf);
        if ((pl_leaf_matches(&leaf, offset, size) ||
             (!are_whole && !leaf.is_padding && leaf.offset == offset)) &&
            !add_offset(offsets, offset))
            return false;
    }
    return offsets->count;
}

/* Code such as (&point->x)[axis] treats a row of like members as an array. */
static bool list_row(const struct referent *choice, unsigned size, struct offsets *offsets)
{
    struct leaf first, next;

    pl_type_leaf(choice->type, choice->offset, size, &first);
    for (int64_t offset = choice->offset; offset < choice->type->size;
         offset += (int64_t)choice->indexing.inner_stride) {
        pl_type_leaf(choice->type, offset, size, &next);
        if (offsets->count && (next.offset - offset != first.offset - choice->offset ||
                               next.is_padding || !pl_type_same(first.type, next.type)))
            break;
        if (!add_offset(offsets, offset))
            return false;
    }
    /* An index that starts here and finds no row has come from a loop over something else. */
    return offsets->count > (!choice->indexing.is_open || choice->type->size / MAX_HIDDEN_FACTOR >
                                                              (int64_t)choice->indexing.stride);
}

bool pl_possible_offsets(const struct referent *referent, unsigned size, struct offsets *offsets)
{
    offsets->count = 0;
    if (!referent->is_choice)
        return add_offset(offsets, referent->offset);
    return chooses_within(referent->indexing, referent->type->size)
               ? list_bounded(referent, size, offsets)
               : list_row(referent, size, offsets);
}
