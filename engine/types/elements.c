#include "engine/types/elements.h"

#include "engine/types/layout.h"

enum {
    MAX_INDEXED = 64,  /* types in one function */
    MAX_SIBLINGS = 64, /* accesses through one pointer that are looked at */
};

static bool walks_array(const struct referent *referent)
{
    uint64_t stride = referent->spread.stride;
    return stride && referent->type->size && stride % referent->type->size == 0;
}

void pl_note_element(struct analysis *analysis, const struct referent *referent)
{
    if (!type_is_aggregate(referent->type) || !walks_array(referent))
        return;

    const struct pl_type *type = pl_type_canonical(referent->type);
    if (analysis->indexed->len < MAX_INDEXED && !g_ptr_array_find(analysis->indexed, type, NULL))
        g_ptr_array_add(analysis->indexed, (void *)type);
}

/* Like accesses a whole number of elements apart, as in a loop that has been unrolled. */
static bool has_sibling(const struct analysis *analysis, const struct step *step, int64_t size)
{
    uint32_t link = origin_of(analysis, step->address.origin)->steps;

    for (unsigned i = 0; link && i < MAX_SIBLINGS; i++) {
        const struct step *other = &g_array_index(analysis->steps, struct step, link - 1);
        int64_t distance = (uint64_t)other->address.offset - step->address.offset;

        if (distance && distance % size == 0 && other->op->kind == step->op->kind &&
            other->op->memory.size == step->op->memory.size)
            return true;
        link = other->next;
    }
    return false;
}

/* A point or a colour has nothing by which code could tell what comes after it. */
static bool is_all_floats(const struct pl_type *type)
{
    const struct pl_member *member;
    size_t count = 0;

    while ((member = pl_type_member(type, count)) && member->type->kind == PL_TYPE_FLOAT)
        count++;
    return count && !member;
}

/* If each container has the same type there too, the answer is true whichever it is. */
static bool all_agree(const struct candidates *containers, const struct pl_type *type,
                      int64_t offset)
{
    for (unsigned i = 0; i < containers->count; i++)
        if (!pl_type_embeds(containers->items[i].type, containers->items[i].offset - offset, type))
            return false;
    return containers->count;
}

bool pl_is_other_element(const struct analysis *analysis, const struct step *step,
                         const struct referent *miss, const struct candidates *containers)
{
    const struct pl_type *type = miss->type;
    int64_t offset = wrap_offset(miss->offset, type->size);
    unsigned size = step->op->memory.size;
    struct leaf leaf;

    if (!type->size || miss->is_alone || (miss->offset < 0 && !walks_array(miss)))
        return false;
    pl_type_leaf(type, offset, size, &leaf);
    if (leaf.offset != offset || leaf.is_padding)
        return false;

    bool is_indexed =
        walks_array(miss) || g_ptr_array_find(analysis->indexed, pl_type_canonical(type), NULL);
    if (!containers->count && (is_indexed || has_sibling(analysis, step, type->size)))
        return true;
    return !pl_type_is_link(type) && (leaf.size == size || is_all_floats(type)) &&
           (is_indexed || is_all_floats(type) || all_agree(containers, type, offset));
}
