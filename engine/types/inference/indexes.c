#include "engine/types/inference/indexes.h"

#include "engine/types/model/layout.h"

enum {
    /* Elements that a compiler folds into the displacement, as in a[i - 2]. */
    MAX_INDEX_BIAS = 2,
    MAX_UNROLLED_BIAS = 8,
    MAX_COMPETING_BIAS = 64, /* against another array, which has to be indexed from further in */
};

#define NOT_FOUND UINT64_MAX

/* The end of one array and the start of the next look alike, and the nearer start is likelier. */
struct array_search {
    const struct pl_type *type;
    struct indexing indexing;
    unsigned size;
    bool exactly; /* the access must be of one whole scalar */
    int64_t best;
    uint64_t distance; /* in bytes, between the best start and the constant */
};

/* A struct in an array may have arrays of its own, each with its index. */
static bool fold_indexes(const struct pl_type *type, int64_t *offset, struct indexing indexing)
{
    if (!pl_type_fold_index(type, offset, indexing.inner_stride) &&
        (indexing.inner_stride == indexing.stride ||
         !pl_type_fold_index(type, offset, indexing.stride)))
        return false;
    if (indexing.outer_stride > indexing.inner_stride)
        pl_type_fold_index(type, offset, indexing.outer_stride);
    return true;
}

static void try_offset(struct array_search *search, int64_t offset, uint64_t distance,
                       bool may_be_within)
{
    int64_t first = offset;

    if (!fold_indexes(search->type, &first, search->indexing) ||
        (search->exactly && !pl_type_has_leaf(search->type, first, search->size)))
        return;

    /* Arrays within one element of an outer array are measured from the same place. */
    int64_t outermost = first;
    pl_type_fold_index(search->type, &outermost, 0);
    distance += may_be_within ? 0 : offset - outermost;
    if (distance < search->distance) {
        search->best = first;
        search->distance = distance;
    }
}

static bool has_other_array(const struct array_search *search)
{
    return search->indexing.is_open && search->distance != NOT_FOUND;
}

static unsigned step_limit(const struct array_search *search, int64_t offset)
{
    if (has_other_array(search))
        return MAX_COMPETING_BIAS;
    if (search->indexing.inner_stride == 1)
        return search->exactly ? MAX_INDEX_BIAS : 0;
    return search->exactly && (search->indexing.is_open ||
                               !pl_type_has_leaf(search->type, offset, search->size))
               ? MAX_UNROLLED_BIAS
               : MAX_INDEX_BIAS;
}

static unsigned outer_limit(const struct array_search *search)
{
    if (search->indexing.outer_stride <= search->indexing.inner_stride)
        return 0;
    return has_other_array(search) ? MAX_UNROLLED_BIAS : MAX_INDEX_BIAS;
}

static void try_biases(struct array_search *search, int64_t offset)
{
    struct indexing indexing = search->indexing;

    try_offset(search, offset, 0, !indexing.is_open);
    /* The terms of an index need not all be at their least at once. */
    if (indexing.start && search->distance)
        try_offset(search, (int64_t)((uint64_t)offset - indexing.start), 0, false);
    for (unsigned outer_steps = 0; outer_steps <= outer_limit(search); outer_steps++)
        for (unsigned steps = !outer_steps;; steps++) {
            uint64_t bias = outer_steps * indexing.outer_stride + steps * indexing.inner_stride;

            if (bias >= search->distance || steps > step_limit(search, offset))
                break;
            try_offset(search, offset + (int64_t)bias, bias, !indexing.is_open);
        }
}

bool pl_fit_inner_array(struct referent *candidate, unsigned size)
{
    struct array_search search = {candidate->type, candidate->indexing, size, size > 0, 0,
                                  NOT_FOUND};

    try_biases(&search, candidate->offset);
    if (search.distance == NOT_FOUND && search.exactly) {
        search.exactly = false;
        try_biases(&search, candidate->offset);
    }
    if (search.distance != NOT_FOUND)
        candidate->offset = search.best;
    return search.distance != NOT_FOUND;
}
