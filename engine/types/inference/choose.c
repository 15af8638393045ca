#include "engine/types/inference/choose.h"

#include "engine/types/model/layout.h"
#include "engine/types/values/series.h"

/* A struct says more than a scalar, and a pointer to bytes says least. */
static int quality(const struct pl_type *type)
{
    return type_is_aggregate(type) ? 2 : type->size > 1;
}

static bool encloses(const struct referent *outer, const struct referent *inner)
{
    int64_t start = outer->offset - inner->offset;

    return type_is_aggregate(outer->type) && !pl_type_same(outer->type, inner->type) &&
           (pl_type_embeds(outer->type, start, inner->type) ||
            (!type_is_aggregate(inner->type) && inner->type->size == 1));
}

/* An index suits a variable that points to scalars better than a struct that has no array there. */
static bool is_indexed_without_array(const struct referent *whole, const struct referent *scalar)
{
    return whole->is_choice && whole->indexing.is_unbounded && type_is_scalar(scalar->type) &&
           scalar->strength >= STRENGTH_NAMED &&
           scalar->indexing.stride == (uint64_t)scalar->type->size;
}

static bool is_better(const struct referent *a, const struct referent *b, unsigned size)
{
    int order = (a->strength > STRENGTH_ELSEWHERE) - (b->strength > STRENGTH_ELSEWHERE);

    /* One pointer may be used for the bytes of a buffer, and before or after for its words. */
    if (!order && size && type_is_scalar(a->type) && type_is_scalar(b->type))
        order = (a->type->size == size) - (b->type->size == size);
    if (!order)
        order = is_indexed_without_array(b, a) - is_indexed_without_array(a, b);
    if (!order)
        order = quality(a->type) - quality(b->type);
    if (!order && size && a->type != b->type && MIN(a->strength, b->strength) >= STRENGTH_DEFINED)
        order =
            pl_type_has_leaf(a->type, a->offset, size) - pl_type_has_leaf(b->type, b->offset, size);
    if (!order)
        order = a->strength - b->strength;
    /* A variable that is said to lie in an object may be only a copy of a part of it. */
    if (!order)
        order = (b->source == PL_SOURCE_LOCAL) - (a->source == PL_SOURCE_LOCAL);
    return order ? order > 0 : a->depth > b->depth;
}

/* Whether every candidate that is as telling as chosen is the same, a part of it, or holds it. With
 * an inner one, only those that hold that compete. */
static bool is_undisputed(const struct candidates *candidates, const struct referent *chosen,
                          const struct referent *inner)
{
    for (unsigned i = 0; i < candidates->count; i++) {
        const struct referent *other = &candidates->items[i];

        if (!other->reason && quality(other->type) >= quality(chosen->type) &&
            (!inner || encloses(other, inner)) &&
            !pl_type_embeds(chosen->type, chosen->offset - other->offset, other->type) &&
            !encloses(other, chosen))
            return false;
    }
    return true;
}

/* A cast on another path may depend on a tag. But a list's node is in the same thing on all. */
static bool may_widen(const struct candidates *candidates, const struct referent *outer,
                      const struct referent *inner)
{
    return !outer->reason && encloses(outer, inner) &&
           (outer->strength > STRENGTH_ELSEWHERE ||
            (!inner->is_storage && !outer->is_hint && pl_type_is_link(inner->type) &&
             is_undisputed(candidates, outer, inner)));
}

static int miss_rank(const struct referent *miss)
{
    int rank = miss->reason == PL_REASON_VOID_POINTER ? 0 : 1 + quality(miss->type);
    return 2 * rank + (miss->strength > STRENGTH_ELSEWHERE);
}

const struct referent *pl_nearest_miss(const struct candidates *candidates)
{
    const struct referent *nearest = NULL;

    for (unsigned i = 0; i < candidates->count; i++) {
        const struct referent *miss = &candidates->items[i];

        if (miss->reason &&
            (!nearest || miss_rank(miss) > miss_rank(nearest) ||
             (miss_rank(miss) == miss_rank(nearest) && miss->type->size > nearest->type->size)))
            nearest = miss;
    }
    return nearest;
}

struct referent pl_choose(const struct candidates *candidates, unsigned size)
{
    const struct referent *best = NULL, *miss = pl_nearest_miss(candidates);

    for (unsigned i = 0; i < candidates->count; i++)
        if (!candidates->items[i].reason && (!best || is_better(&candidates->items[i], best, size)))
            best = &candidates->items[i];
    if (!best)
        return (struct referent){.reason = miss ? miss->reason : PL_REASON_NO_VARIABLE};
    if (best->strength == STRENGTH_ELSEWHERE && !is_undisputed(candidates, best, NULL))
        return (struct referent){.reason = PL_REASON_CONFLICT};

    for (unsigned widenings = 0; widenings < candidates->count; widenings++) {
        const struct referent *wider = NULL;

        for (unsigned i = 0; i < candidates->count; i++) {
            const struct referent *other = &candidates->items[i];
            if ((!wider || other->strength > wider->strength) && may_widen(candidates, other, best))
                wider = other;
        }
        if (!wider)
            break;
        best = wider;
    }
    return *best;
}

static bool same_place(struct referent *a, const struct referent *b)
{
    if (!pl_type_same(a->type, b->type))
        return false;

    int64_t distance = a->offset - b->offset, first = a->offset, second = b->offset;
    struct indexing own = pl_indexing_sum(a->indexing, b->indexing),
                    indexing = pl_indexing_or(own, distance);
    if (indexing.stride != own.stride && wrap_offset(distance, a->type->size) &&
        !(pl_type_fold_index(a->type, &first, indexing.stride) &&
          pl_type_fold_index(a->type, &second, indexing.stride) && first == second))
        return false;
    a->offset = MIN(a->offset, b->offset);
    a->indexing = indexing;
    a->is_alone &= b->is_alone;
    a->is_in_array |= b->is_in_array;
    a->is_storage &= b->is_storage;
    return true;
}

static bool narrow(struct referent *referent)
{
    bool is_array = referent->type->kind == PL_TYPE_ARRAY;

    if (!pl_type_descend(&referent->type, &referent->offset))
        return false;
    referent->is_alone = !is_array;
    referent->is_in_array = false;
    referent->is_storage = false;
    return true;
}

bool pl_meet(struct referent *a, const struct referent *b)
{
    struct referent other = *b;

    for (unsigned depth = 0; depth < 2 * MAX_TYPE_DEPTH; depth++) {
        if (same_place(a, &other))
            return true;
        if (type_is_scalar(a->type) && a->offset == other.offset &&
            pl_type_embeds(a->type, 0, other.type) && a->type->kind != PL_TYPE_POINTER)
            return true;

        bool a_first = a->type->size > other.type->size ||
                       (a->type->size == other.type->size && !encloses(&other, a));
        if (!narrow(a_first ? a : &other) && !narrow(a_first ? &other : a))
            return false;
    }
    return false;
}
