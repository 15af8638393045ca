#include "engine/types/container.h"

#include "engine/types/catalog.h"
#include "engine/types/choose.h"
#include "engine/types/claims.h"
#include "engine/types/layout.h"

enum {
    MAX_WITNESSES = 64 /* other accesses through the same pointer that a container is tried on */
};

struct search {
    struct analysis *analysis;
    const struct step *step;
    struct referent inner;
    struct candidates *found;
    int best_merit;
    GArray *offsets;
};

/* 0 if the access cannot be to that offset; 2 if it is to just one whole member. */
static int merit_at(const struct search *search, const struct step *step,
                    const struct pl_type *outer, int64_t offset)
{
    unsigned size = step->op->memory.size;
    struct leaf leaf;

    if (!pl_type_holds(outer, offset))
        return 0;
    pl_type_leaf(outer, offset, size, &leaf);
    if (leaf.is_padding)
        return 0;
    /* What is loaded and then itself used as an address is a pointer. */
    if (step->op->kind == PL_OP_LOAD && origin_of(search->analysis, step->value.origin)->steps &&
        step->value.origin >= FIXED_ORIGINS && leaf.type->kind != PL_TYPE_POINTER)
        return 1;
    if (pl_leaf_matches(&leaf, offset, size))
        return 2;
    return leaf.offset == offset || size < leaf.size;
}

/* Accesses through the same pointer that always go with this one must fit too. */
static int merit(const struct search *search, const struct pl_type *outer, int64_t offset)
{
    const struct analysis *analysis = search->analysis;
    const struct step *step = search->step;
    int total = merit_at(search, step, outer, offset);
    uint32_t link = origin_of(analysis, step->address.origin)->steps;

    for (unsigned i = 0; total && link && i < MAX_WITNESSES; i++) {
        const struct step *other = &g_array_index(analysis->steps, struct step, link - 1);

        uint64_t distance = (uint64_t)other->address.offset - step->address.offset;

        link = other->next;
        if (other == step || pl_type_holds(search->inner.type, search->inner.offset + distance) ||
            !(pl_runs_before(analysis, other->instruction, step->instruction) ||
              pl_runs_before(analysis, step->instruction, other->instruction)))
            continue;
        int one = merit_at(search, other, outer, offset + distance);
        total = one ? total + one : 0;
    }
    return total;
}

/* A container that embeds another candidate at that very place adds only a guess. */
static bool is_redundant(struct candidates *found, const struct referent *candidate)
{
    for (unsigned i = 0; i < found->count; i++) {
        struct referent *old = &found->items[i];

        if (pl_type_embeds(candidate->type, candidate->offset - old->offset, old->type))
            return true;
        if (pl_type_embeds(old->type, old->offset - candidate->offset, candidate->type))
            found->items[i--] = found->items[--found->count];
    }
    return false;
}

static void try_container(struct search *search, const struct pl_type *outer)
{
    struct candidates *found = search->found;

    if (outer->size <= MAX(search->inner.type->size, search->inner.offset) &&
        !pl_type_holds(outer, outer->size))
        return;
    g_array_set_size(search->offsets, 0);
    pl_type_embeddings(outer, search->inner.type, search->offsets);
    for (unsigned i = 0; i < search->offsets->len; i++) {
        struct referent candidate = {
            .type = outer,
            .offset = g_array_index(search->offsets, int64_t, i) + search->inner.offset,
            .stride = search->inner.stride,
            .source = PL_SOURCE_CONTAINER,
        };
        int score = merit(search, outer, candidate.offset);

        if (!score || score < search->best_merit)
            continue;
        if (score > search->best_merit)
            found->count = 0;
        search->best_merit = score;
        if (!is_redundant(found, &candidate) && found->count < MAX_CANDIDATES)
            found->items[found->count++] = candidate;
    }
}

static bool is_located(const struct analysis *analysis, const void *variable, uint64_t address)
{
    const GArray *locations = analysis->variables.locations;

    for (unsigned i = 0; i < locations->len; i++) {
        const struct location *location = &g_array_index(locations, struct location, i);
        if (location->die.addr == variable && location_holds(location, address))
            return true;
    }
    return false;
}

/* A variable whose value is known to be elsewhere is not the one that the access goes through. */
static void try_variables(struct search *search)
{
    const struct analysis *analysis = search->analysis;
    const GArray *pointers = analysis->variables.pointers;
    uint64_t address = analysis_address(analysis, search->step->instruction);

    for (unsigned i = 0; i < pointers->len; i++) {
        const struct scoped_pointer *pointer = &g_array_index(pointers, struct scoped_pointer, i);

        if (address >= pointer->start && address < pointer->end &&
            !is_located(analysis, pointer->variable, address))
            try_container(search, pointer->pointee);
    }
}

static const GPtrArray *containers_of(struct analysis *analysis, const struct pl_type *inner,
                                      GArray *offsets)
{
    if (!analysis->containers)
        analysis->containers =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

    GPtrArray *containers = g_hash_table_lookup(analysis->containers, inner);
    if (containers)
        return containers;

    const GPtrArray *structs = pl_catalog_structs(analysis->image, analysis->unit);
    containers = g_ptr_array_new();
    for (unsigned i = 0; i < structs->len; i++) {
        g_array_set_size(offsets, 0);
        pl_type_embeddings(structs->pdata[i], inner, offsets);
        if (offsets->len)
            g_ptr_array_add(containers, structs->pdata[i]);
    }
    g_hash_table_insert(analysis->containers, (void *)inner, containers);
    return containers;
}

void pl_find_containers(struct analysis *analysis, const struct step *step,
                        struct candidates *candidates)
{
    const struct referent *miss = pl_nearest_miss(candidates);

    candidates->count = 0;
    if (!miss || miss->reason != PL_REASON_BEYOND_TYPE || miss->type->kind != PL_TYPE_STRUCT ||
        miss->is_storage || miss->is_hint || !analysis->unit ||
        ABS(miss->offset / 2) > MAX_TYPE_SIZE)
        return;

    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(int64_t));
    struct search search = {analysis, step, *miss, candidates, 0, offsets};
    try_variables(&search);
    if (candidates->count)
        return;

    const GPtrArray *structs = containers_of(analysis, search.inner.type, offsets);
    for (unsigned i = 0; i < structs->len; i++)
        try_container(&search, structs->pdata[i]);
}

/* Where nothing embeds a type, accesses a whole number of it apart show an array, as in a loop that
 * has been unrolled. */
static bool is_in_array(const struct analysis *analysis, const struct step *step,
                        const struct referent *miss)
{
    int64_t size = miss->type->size, offset = wrap_offset(miss->offset, size);
    uint32_t link = origin_of(analysis, step->address.origin)->steps;
    struct leaf leaf;

    if (!type_is_aggregate(miss->type) || !size || miss->offset < 0 || miss->is_alone ||
        miss->is_hint)
        return false;
    pl_type_leaf(miss->type, offset, step->op->memory.size, &leaf);
    for (unsigned i = 0; leaf.offset == offset && !leaf.is_padding && link && i < MAX_WITNESSES;
         i++) {
        const struct step *other = &g_array_index(analysis->steps, struct step, link - 1);
        int64_t distance = (uint64_t)other->address.offset - step->address.offset;

        if (distance && distance % size == 0 && other->op->kind == step->op->kind &&
            other->op->memory.size == step->op->memory.size)
            return true;
        link = other->next;
    }
    return false;
}

bool pl_claim_containers(struct analysis *analysis)
{
    struct candidates candidates;
    bool changed = false;

    for (unsigned i = 0; i < analysis->steps->len; i++) {
        struct step *step = &g_array_index(analysis->steps, struct step, i);

        if (!step_is_access(step) || step->address.origin < FIXED_ORIGINS ||
            pl_resolve_step(analysis, step, &candidates).reason != PL_REASON_BEYOND_TYPE)
            continue;
        struct referent inner = *pl_nearest_miss(&candidates);
        if (inner.type == step->seen_inner)
            continue;
        step->seen_inner = inner.type;
        pl_find_containers(analysis, step, &candidates);
        if (!candidates.count && is_in_array(analysis, step, &inner)) {
            inner.offset = wrap_offset(inner.offset, inner.type->size);
            candidates.items[candidates.count++] = inner;
        }
        if (candidates.count != 1)
            continue;

        struct referent *container = &candidates.items[0];
        if (container->stride)
            pl_type_fold_index(container->type, &container->offset, container->stride);
        changed |= pl_claim(analysis, step->address,
                            (struct claim){.offset = -container->offset,
                                           .type = container->type,
                                           .instruction = step->instruction,
                                           .source = container->source});
    }
    return changed;
}
