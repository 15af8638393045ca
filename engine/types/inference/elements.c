#include "engine/types/inference/elements.h"

#include "engine/types/model/layout.h"

enum {
    MAX_INDEXED = 64,  /* types in one function */
    MAX_SIBLINGS = 64, /* accesses through one pointer that are looked at */
};

static gboolean same_type(const void *a, const void *b)
{
    return pl_type_same(a, b);
}

static bool is_among(GPtrArray *types, const struct pl_type *type)
{
    return g_ptr_array_find_with_equal_func(types, type, same_type, NULL);
}

static bool walks_array(const struct referent *referent)
{
    uint64_t stride = referent->indexing.stride;
    return stride && referent->type->size && stride % referent->type->size == 0;
}

/* The type of *p, if an effect is the store of p++ or p--. */
static const struct pl_type *stepped_over(const struct type_analysis *analysis,
                                          const struct effect *effect,
                                          const struct referent *holder)
{
    struct leaf leaf;

    if (effect->op->kind != PL_OP_STORE || !effect->value.offset ||
        origin_of(analysis->dataflow, effect->value.origin)->kind != ORIGIN_LOAD)
        return NULL;
    pl_type_leaf(holder->type, holder->offset, effect->op->memory.size, &leaf);

    const struct pl_type *pointee =
        leaf.type->kind == PL_TYPE_POINTER ? pl_type_target(leaf.type) : NULL;
    return pointee &&
                   (effect->value.offset == pointee->size || effect->value.offset == -pointee->size)
               ? pointee
               : NULL;
}

static void note(GPtrArray *types, const struct pl_type *type)
{
    if (type && types->len < MAX_INDEXED && !is_among(types, type))
        g_ptr_array_add(types, (void *)type);
}

void pl_note_elements(struct type_analysis *analysis, const struct effect *effect,
                      const struct referent *referent)
{
    const char *name =
        walks_array(referent) && !referent->is_storage ? referent_name(referent) : NULL;

    if (name && analysis->array_names->len < MAX_INDEXED &&
        !g_ptr_array_find(analysis->array_names, name, NULL))
        g_ptr_array_add(analysis->array_names, (char *)name);
    note(analysis->indexed,
         walks_array(referent) && type_is_aggregate(referent->type) ? referent->type : NULL);
    note(analysis->stepped, stepped_over(analysis, effect, referent));
}

bool pl_is_start_of_array(const struct type_analysis *analysis, const struct referent *pointee)
{
    return !pointee->is_in_array && analysis->array_names->len &&
           g_ptr_array_find(analysis->array_names, referent_name(pointee), NULL) &&
           !is_among(analysis->stepped, pointee->type);
}

/* Like accesses a whole number of elements apart, as in a loop that has been unrolled. */
static bool has_sibling(const struct type_analysis *analysis, const struct effect *effect,
                        int64_t size)
{
    uint32_t link = origin_of(analysis->dataflow, effect->address.origin)->accesses;

    for (unsigned i = 0; link && i < MAX_SIBLINGS; i++) {
        const struct effect *other =
            &g_array_index(analysis->dataflow->effects, struct effect, link - 1);
        int64_t distance = (uint64_t)other->address.offset - effect->address.offset;

        if (distance && distance % size == 0 && other->op->kind == effect->op->kind &&
            other->op->memory.size == effect->op->memory.size)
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

bool pl_is_other_element(const struct type_analysis *analysis, const struct effect *effect,
                         const struct referent *miss, const struct candidates *containers,
                         bool are_in_scope)
{
    const struct pl_type *type = miss->type;
    int64_t offset = wrap_offset(miss->offset, type->size);
    unsigned size = effect->op->memory.size;
    struct leaf leaf;

    if (!type->size || miss->is_alone)
        return false;
    pl_type_leaf(type, offset, size, &leaf);
    if ((leaf.offset != offset || leaf.is_padding) && !miss->is_in_array)
        return false;
    /* Further back than p[-1] is more likely the header of the array. */
    if (miss->offset < 0 && !walks_array(miss) && !miss->is_in_array &&
        (miss->offset < -type->size || leaf.size != size))
        return false;

    bool is_known = walks_array(miss) || miss->is_in_array || is_among(analysis->stepped, type) ||
                    is_among(analysis->indexed, type);
    if (!containers->count &&
        (is_known || (miss->offset > 0 && has_sibling(analysis, effect, type->size))))
        return true;
    return !pl_type_is_link(type) && (leaf.size == size || is_all_floats(type)) &&
           (is_known ||
            (!are_in_scope && (is_all_floats(type) || all_agree(containers, type, offset))));
}
