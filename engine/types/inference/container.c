#include "engine/types/inference/container.h"

#include "engine/symbolize/scopes.h"
#include "engine/types/inference/choose.h"
#include "engine/types/inference/claims.h"
#include "engine/types/inference/elements.h"
#include "engine/types/inference/embedders.h"
#include "engine/types/model/dies.h"
#include "engine/types/model/layout.h"

static void add_constraint(const struct type_analysis *analysis, struct embedder_query *query,
                           const struct effect *effect, int64_t offset)
{
    /* What is loaded and then itself used as an address is a pointer. */
    struct access_constraint constraint = {
        offset, effect->op->memory.size,
        effect->op->kind == PL_OP_LOAD && effect->value.origin >= FIXED_ORIGINS &&
            origin_of(analysis->dataflow, effect->value.origin)->accesses};

    for (unsigned i = 0; i < query->count; i++)
        if (memcmp(&query->constraints[i], &constraint, sizeof(constraint)) == 0)
            return;
    query->constraints[query->count++] = constraint;
}

/* Accesses through the same pointer that always go with this one must fit too. */
static void make_query(const struct type_analysis *analysis, const struct effect *effect,
                       const struct referent *inner, struct embedder_query *query)
{
    uint32_t link = origin_of(analysis->dataflow, effect->address.origin)->accesses;

    query->inner = inner->type;
    query->count = 0;
    add_constraint(analysis, query, effect, inner->offset);
    for (unsigned i = 1; link && i < MAX_CONSTRAINTS; i++) {
        const struct effect *other =
            &g_array_index(analysis->dataflow->effects, struct effect, link - 1);
        int64_t offset = (uint64_t)other->address.offset - effect->address.offset + inner->offset;

        if (!pl_type_holds(inner->type, offset) &&
            (pl_runs_before(analysis, other->instruction, effect->instruction) ||
             pl_runs_before(analysis, effect->instruction, other->instruction)))
            add_constraint(analysis, query, other, offset);
        link = other->next;
    }
}

/* A variable whose value is known to be elsewhere is not the one that the access goes through. */
static void try_variables(const struct type_analysis *analysis, uint64_t address,
                          const struct embedder_query *query, struct candidates *found)
{
    struct variables *variables = &analysis->dataflow->variables;
    g_autoptr(GPtrArray) pointers = g_ptr_array_new();
    g_autoptr(GPtrArray) structs = g_ptr_array_new();

    pl_pointers_in_scope(variables, address, pointers);
    for (unsigned i = 0; i < pointers->len; i++) {
        const struct scoped_pointer *pointer = pointers->pdata[i];

        if (pointer->pointee->size >= query->inner->size &&
            !pl_type_same(pointer->pointee, query->inner) &&
            !pl_pointer_is_located(variables, pointer, address))
            g_ptr_array_add(structs, (void *)pointer->pointee);
    }
    pl_embedders_among(query, structs, found);
}

static bool is_in_header(struct pl_image *image, uint64_t address)
{
    const char *file = pl_image_symbolize(image, address)->locations[0].file;
    const char *extension = file ? strrchr(file, '.') : NULL;

    return extension && extension[1] == 'h' && !strchr(extension, '/');
}

/* A function in a header that casts its pointer is an accessor of a type from that header. */
static void prefer_own_header(const struct type_analysis *analysis, uint64_t address,
                              struct candidates *found)
{
    struct unit *unit = pl_unit_at(analysis->image, address);
    const struct scope *scope = unit ? pl_scope_at(analysis->image, unit, address) : NULL;
    const struct referent *own = NULL;

    for (unsigned i = 0; scope && i < found->count; i++) {
        if (!pl_dies_share_file(&scope->die, &found->items[i].type->die))
            continue;
        if (own)
            return;
        own = &found->items[i];
    }
    if (own && is_in_header(analysis->image, address)) {
        found->items[0] = *own;
        found->count = 1;
    }
}

void pl_find_containers(struct type_analysis *analysis, const struct effect *effect,
                        struct candidates *candidates)
{
    const struct referent *nearest = pl_nearest_miss(candidates);
    uint64_t address = instruction_address(analysis->dataflow, effect->instruction);
    struct embedder_query query;

    candidates->count = 0;
    if (!nearest || nearest->reason != PL_REASON_BEYOND_TYPE || !type_is_aggregate(nearest->type) ||
        nearest->is_storage || nearest->is_hint || !analysis->dataflow->unit ||
        ABS(nearest->offset / 2) > MAX_TYPE_SIZE)
        return;

    struct referent miss = *nearest;
    bool is_in_scope = false;
    if (miss.type->kind == PL_TYPE_STRUCT) {
        make_query(analysis, effect, &miss, &query);
        try_variables(analysis, address, &query, candidates);
        is_in_scope = candidates->count;
        if (!is_in_scope)
            pl_embedders_in_unit(&query, analysis->dataflow->unit, candidates);
    }
    if (pl_is_other_element(analysis, effect, &miss, candidates, is_in_scope)) {
        miss.offset = wrap_offset(miss.offset, miss.type->size);
        candidates->items[0] = miss;
        candidates->count = 1;
    }
    if (candidates->count > 1 && candidates->count < MAX_CANDIDATES)
        prefer_own_header(analysis, address, candidates);
    for (unsigned i = 0; i < candidates->count; i++)
        candidates->items[i].indexing = miss.indexing;
}

static bool claim_container(struct type_analysis *analysis, const struct effect *effect)
{
    struct candidates candidates;

    if (pl_resolve_access(analysis, effect, &candidates).reason != PL_REASON_BEYOND_TYPE)
        return false;

    const struct pl_type *inner = pl_nearest_miss(&candidates)->type;
    if (inner == effect_facts_of(analysis, effect)->seen_inner)
        return false;
    effect_facts_of(analysis, effect)->seen_inner = inner;
    pl_find_containers(analysis, effect, &candidates);
    if (candidates.count != 1)
        return false;

    struct referent *container = &candidates.items[0];
    if (container->indexing.stride)
        pl_type_fold_index(container->type, &container->offset, container->indexing.stride);
    return pl_claim(analysis, effect->address,
                    (struct claim){.offset = -container->offset,
                                   .type = container->type,
                                   .instruction = effect->instruction,
                                   .source = container->source});
}

bool pl_claim_containers(struct type_analysis *analysis)
{
    g_autoptr(GPtrArray) misses = g_ptr_array_new();
    bool changed = false;

    for (unsigned i = 0; i < analysis->dataflow->effects->len; i++) {
        const struct effect *effect = &g_array_index(analysis->dataflow->effects, struct effect, i);

        bool is_fixed = effect->address.origin < FIXED_ORIGINS;
        if (!effect_is_access(effect) || effect_facts_of(analysis, effect)->is_typed ||
            (is_fixed && (effect->value.origin < FIXED_ORIGINS || !effect->value.offset)))
            continue;
        struct referent referent = pl_resolve_access(analysis, effect, NULL);
        if ((effect_facts_of(analysis, effect)->is_typed = referent.type))
            pl_note_elements(analysis, effect, &referent);
        else if (referent.reason == PL_REASON_BEYOND_TYPE && !is_fixed)
            g_ptr_array_add(misses, (void *)effect);
    }
    for (unsigned i = 0; i < misses->len; i++)
        changed |= claim_container(analysis, misses->pdata[i]);
    return changed;
}
