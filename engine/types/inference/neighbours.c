#include "engine/types/inference/neighbours.h"

#include "engine/types/inference/elements.h"
#include "engine/types/model/layout.h"
#include "engine/types/values/series.h"

/* What lies before the pointer may as well be the header of the array. */
static bool may_be_element(const struct referent *candidate, unsigned size)
{
    const struct pl_type *type = candidate->type;

    return candidate->offset >= 0 || !size || !type_is_aggregate(type) ||
           (candidate->offset >= -type->size &&
            pl_type_has_leaf(type, candidate->offset + type->size, size));
}

/* Whether part is a struct that would be a member of a later element, were whole in an array. */
static bool is_in_later_element(const struct referent *part, const struct referent *whole)
{
    return type_is_aggregate(part->type) && !part->is_hint && !whole->is_alone &&
           whole->offset > 0 && whole->offset < MAX_TYPE_SIZE &&
           whole->strength > STRENGTH_ELSEWHERE && pl_type_holds(part->type, part->offset) &&
           pl_type_embeds(whole->type, wrap_offset(whole->offset - part->offset, whole->type->size),
                          part->type);
}

/* Pointers to neighbours of one type show that it is an array, unless they are members of another.
 */
static void notice_neighbours(struct candidates *found, uint64_t step, unsigned access_size)
{
    for (unsigned i = 0; i < found->count; i++) {
        struct referent *a = &found->items[i];
        int64_t size = a->type->size;
        bool has_neighbour = step && size && step % size == 0, is_member = false;

        if (a->indexing.stride || a->is_storage || a->is_hint || !size ||
            pl_type_holds(a->type, a->offset))
            continue;
        for (unsigned j = 0; j < found->count; j++) {
            const struct referent *b = &found->items[j];
            int64_t distance = (uint64_t)b->offset - a->offset;

            if (a->type == b->type)
                has_neighbour |= distance && distance % size == 0 && !b->is_hint;
            else if (type_is_aggregate(b->type) && b->type->size > size)
                is_member = true;
            else if (b->type->size < size)
                has_neighbour |= is_in_later_element(b, a);
        }
        if (has_neighbour && !is_member && !(a->is_alone && a->offset < 0) &&
            may_be_element(a, access_size))
            a->indexing = pl_indexing_by(a->indexing, size);
    }
}

/* A pointer to a scalar member is not one into an array, unless the member is. */
static void notice_members(struct candidates *found)
{
    struct leaf leaf;

    for (unsigned i = 0; i < found->count; i++) {
        struct referent *scalar = &found->items[i];

        for (unsigned j = 0; j < found->count && type_is_scalar(scalar->type) && scalar->offset;
             j++) {
            const struct referent *whole = &found->items[j];
            int64_t start = (uint64_t)whole->offset - scalar->offset;

            if (!type_is_aggregate(whole->type) || !pl_type_holds(whole->type, start))
                continue;
            pl_type_leaf(whole->type, start, scalar->type->size, &leaf);
            if (!leaf.in_array) {
                scalar->is_alone = true;
                scalar->indexing = whole->indexing;
            }
        }
    }
}

/* Nor is a pointer to a struct, so what lies past it is another member and not the next element. */
static void notice_parts(struct candidates *found)
{
    struct leaf leaf;

    for (unsigned i = 0; i < found->count; i++) {
        struct referent *part = &found->items[i];

        if (!type_is_aggregate(part->type) || !part->indexing.stride ||
            pl_type_holds(part->type, part->offset))
            continue;
        for (unsigned j = 0; j < found->count && !part->reason; j++) {
            const struct referent *whole = &found->items[j];
            int64_t start = (uint64_t)whole->offset - part->offset;

            if (whole->type->size <= part->type->size || whole->strength == STRENGTH_ELSEWHERE ||
                !pl_type_holds(whole->type, start) ||
                !pl_type_embeds(whole->type, start, part->type))
                continue;
            pl_type_leaf(whole->type, start, 0, &leaf);
            if (!leaf.in_array)
                part->reason = PL_REASON_BEYOND_TYPE;
        }
    }
}

/* What lies before the start of an array is its header. */
static void notice_headers(const struct type_analysis *analysis, struct candidates *found)
{
    for (struct referent *each = found->items; each < found->items + found->count; each++)
        each->is_alone |= each->offset < 0 && !each->indexing.stride && each->type->size > 1 &&
                          pl_is_start_of_array(analysis, each);
}

void pl_compare_neighbours(const struct type_analysis *analysis, uint32_t base, unsigned size,
                           struct candidates *found)
{
    notice_headers(analysis, found);
    notice_neighbours(found, facts_of(analysis, base)->step, size);
    notice_members(found);
    notice_parts(found);
}
