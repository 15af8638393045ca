#include "engine/types/indexes.h"

#include "engine/types/layout.h"

enum {
    /* Elements that a compiler folds into the displacement, as in a[i - 2]. */
    MAX_INDEX_BIAS = 2,
    MAX_UNROLLED_BIAS = 8,
    MAX_RIVAL_BIAS = 64, /* against another array, which has to be indexed from further in */
};

#define NOT_FOUND UINT64_MAX

/* The end of one array and the start of the next look alike, and the nearer start is likelier. */
struct search {
    const struct pl_type *type;
    struct spread spread;
    unsigned size;
    bool exactly; /* the access must be of one whole scalar */
    int64_t best;
    uint64_t distance; /* in bytes, between the best start and the constant */
};

/* A struct in an array may have arrays of its own, each with its index. */
static bool fold_indexes(const struct pl_type *type, int64_t *offset, struct spread spread)
{
    if (!pl_type_fold_index(type, offset, spread.step) &&
        (spread.step == spread.stride || !pl_type_fold_index(type, offset, spread.stride)))
        return false;
    if (spread.leap > spread.step)
        pl_type_fold_index(type, offset, spread.leap);
    return true;
}

static void try_offset(struct search *search, int64_t offset, uint64_t distance, bool may_be_within)
{
    int64_t first = offset;

    if (!fold_indexes(search->type, &first, search->spread) ||
        (search->exactly && !pl_type_has_leaf(search->type, first, search->size)))
        return;

    /* Rivals within one element of an outer array are measured from the same place. */
    int64_t outermost = first;
    pl_type_fold_index(search->type, &outermost, 0);
    distance += may_be_within ? 0 : offset - outermost;
    if (distance < search->distance) {
        search->best = first;
        search->distance = distance;
    }
}

static bool has_rival(const struct search *search)
{
    return search->spread.is_open && search->distance != NOT_FOUND;
}

static unsigned step_limit(const struct search *search, int64_t offset)
{
    if (has_rival(search))
        return MAX_RIVAL_BIAS;
    if (search->spread.step == 1)
        return search->exactly ? MAX_INDEX_BIAS : 0;
    return search->exactly &&
                   (search->spread.is_open || !pl_type_has_leaf(search->type, offset, search->size))
               ? MAX_UNROLLED_BIAS
               : MAX_INDEX_BIAS;
}

static unsigned leap_limit(const struct search *search)
{
    if (search->spread.leap <= search->spread.step)
        return 0;
    return has_rival(search) ? MAX_UNROLLED_BIAS : MAX_INDEX_BIAS;
}

static void try_biases(struct search *search, int64_t offset)
{
    struct spread spread = search->spread;

    try_offset(search, offset, 0, !spread.is_open);
    /* The terms of an index need not all be at their least at once. */
    if (spread.start && search->distance)
        try_offset(search, (int64_t)((uint64_t)offset - spread.start), 0, false);
    for (unsigned leaps = 0; leaps <= leap_limit(search); leaps++)
        for (unsigned steps = !leaps;; steps++) {
            uint64_t bias = leaps * spread.leap + steps * spread.step;

            if (bias >= search->distance || steps > step_limit(search, offset))
                break;
            try_offset(search, offset + (int64_t)bias, bias, !spread.is_open);
        }
}

bool pl_fit_inner_array(struct referent *candidate, unsigned size)
{
    struct search search = {candidate->type, candidate->spread, size, size > 0, 0, NOT_FOUND};

    try_biases(&search, candidate->offset);
    if (search.distance == NOT_FOUND && search.exactly) {
        search.exactly = false;
        try_biases(&search, candidate->offset);
    }
    if (search.distance != NOT_FOUND)
        candidate->offset = search.best;
    return search.distance != NOT_FOUND;
}
