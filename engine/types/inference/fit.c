#include "engine/types/inference/fit.h"

#include "engine/types/inference/indexes.h"
#include "engine/types/model/layout.h"

enum {
    MAX_LOOK_BEHIND = 4, /* as in p[-4]; further back is more likely a header */
    MIN_PARTIAL_STRIDE = 4,
};

static bool starts_leaf(const struct pl_type *type, int64_t offset, unsigned size)
{
    struct leaf leaf;

    pl_type_leaf(type, offset, size, &leaf);
    return pl_leaf_matches(&leaf, offset, size) || (!leaf.is_padding && leaf.offset == offset);
}

/* A pointer to a scalar is taken for one into an array, as long as the accesses look like it. */
static enum pl_type_reason fit_scalar(struct referent *candidate, unsigned size)
{
    int64_t element = candidate->type->size, within = wrap_offset(candidate->offset, element);
    bool is_inside = within == candidate->offset;

    if (!element)
        return PL_REASON_VOID_POINTER;
    if (candidate->is_storage && is_inside)
        return PL_REASON_NONE;
    if (candidate->next_type && candidate->offset == element && !candidate->indexing.stride) {
        candidate->type = candidate->next_type;
        candidate->offset = 0;
        candidate->next_type = NULL;
        return PL_REASON_NONE;
    }
    if (size > element && (element == 1 || within || size % element || size < 8))
        return element == 1 ? PL_REASON_VOID_POINTER : PL_REASON_BEYOND_TYPE;
    if (!is_inside && !candidate->indexing.stride &&
        (candidate->is_alone || candidate->offset < -MAX_LOOK_BEHIND * element ||
         (candidate->offset < 0 && (!size || candidate->strength == STRENGTH_ELSEWHERE ||
                                    (size > element && !candidate->is_in_array))) ||
         (size && size < element)))
        return PL_REASON_BEYOND_TYPE;
    candidate->offset = within;
    return PL_REASON_NONE;
}

/* For a stride of whole elements. A list's node that is stepped over may be part of something. */
static enum pl_type_reason fit_element(struct referent *candidate, unsigned size)
{
    const struct pl_type *type = candidate->type;
    int64_t offset = wrap_offset(candidate->offset, type->size);

    if (offset != candidate->offset && size && candidate->indexing.stride > (uint64_t)type->size &&
        (!starts_leaf(type, offset, size) || pl_type_is_link(type)))
        return PL_REASON_BEYOND_TYPE;
    candidate->offset = offset;
    return PL_REASON_NONE;
}

/* Whether the index goes from one pointer to the struct's own type to the next, as in a tree. */
static bool picks_a_child(const struct referent *candidate, unsigned size)
{
    struct leaf leaf;

    for (int i = 0; i < 2; i++) {
        int64_t offset = candidate->offset + (int64_t)i * size;

        pl_type_leaf(candidate->type, offset, size, &leaf);
        if (leaf.in_array || !pl_leaf_matches(&leaf, offset, size) ||
            leaf.type->kind != PL_TYPE_POINTER || !leaf.parent ||
            !pl_type_same(pl_type_target(leaf.type), leaf.parent))
            return false;
    }
    return true;
}

/* Where every offset is known, they are those of an array's elements only if all lie in one. */
static bool picks_a_member(const struct referent *candidate, unsigned size)
{
    const struct pl_type *type = candidate->type;
    int64_t first = candidate->offset, last = first + candidate->indexing.choice_span;
    uint64_t stride = candidate->indexing.stride;

    if (candidate->indexing.is_unbounded)
        return size == stride && picks_a_child(candidate, size);
    if (!pl_type_holds(type, last) ||
        (size && !(starts_leaf(type, first, size) && starts_leaf(type, last, size))))
        return false;
    return !pl_type_fold_index(type, &first, stride) || !pl_type_fold_index(type, &last, stride) ||
           first != last;
}

static enum pl_type_reason fit_aggregate(struct referent *candidate, unsigned size, bool in_array)
{
    const struct pl_type *type = candidate->type;
    bool is_inside = pl_type_holds(type, candidate->offset);
    uint64_t stride = candidate->indexing.stride;

    if (!stride)
        return is_inside ? PL_REASON_NONE : PL_REASON_BEYOND_TYPE;
    if (type->size && stride % type->size == 0 && !pl_type_holds(type, type->size))
        return fit_element(candidate, size);
    if ((candidate->is_choice = is_inside && picks_a_member(candidate, size)))
        return PL_REASON_NONE;
    if (pl_fit_inner_array(candidate, size))
        return PL_REASON_NONE;
    if (!is_inside)
        return PL_REASON_BEYOND_TYPE;
    /* A distance in bytes between two elements, as when a buffer has been moved. */
    if (candidate->is_in_array && stride == 1)
        return PL_REASON_NONE;

    /* The stride that was worked out may be only a factor of the true one, which in an array is the
     * likelier unless another term steps over whole elements. */
    candidate->is_choice = !in_array || chooses_within(candidate->indexing, type->size) ||
                           (type->size && candidate->indexing.outer_stride % type->size == 0);
    bool is_factor = stride >= MIN_PARTIAL_STRIDE && type->size % stride == 0;
    return in_array ||
                   (stride > 1 && (stride >= size || is_factor) && stride < (uint64_t)type->size &&
                    (!size || starts_leaf(type, candidate->offset, size)))
               ? PL_REASON_NONE
               : PL_REASON_VARIABLE_OFFSET;
}

static enum pl_type_reason fit(struct referent *candidate, unsigned size)
{
    bool in_array = false;

    if (candidate->offset < -MAX_TYPE_SIZE || candidate->offset > MAX_TYPE_SIZE ||
        candidate->indexing.stride > MAX_TYPE_SIZE ||
        MAX(candidate->indexing.inner_stride, candidate->indexing.outer_stride) > MAX_TYPE_SIZE)
        return PL_REASON_BEYOND_TYPE;
    while (candidate->type->kind == PL_TYPE_ARRAY) {
        if (candidate->offset < 0 && !candidate->indexing.stride)
            return PL_REASON_BEYOND_TYPE;
        candidate->type = pl_type_element(candidate->type);
        candidate->offset = wrap_offset(candidate->offset, candidate->type->size);
        candidate->is_alone = false;
        in_array = true;
    }
    if (candidate->type->is_declaration)
        return PL_REASON_INCOMPLETE_TYPE;
    if (type_is_aggregate(candidate->type))
        return fit_aggregate(candidate, size, in_array);
    return fit_scalar(candidate, size);
}

void pl_fit_candidate(struct referent *candidate, unsigned size)
{
    candidate->is_choice = false;
    if (!candidate->reason)
        candidate->reason = fit(candidate, size);
}
