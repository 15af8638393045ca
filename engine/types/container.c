#include "engine/types/container.h"

#include "engine/symbolize/scopes.h"
#include "engine/types/choose.h"
#include "engine/types/claims.h"
#include "engine/types/dies.h"
#include "engine/types/elements.h"
#include "engine/types/embedders.h"
#include "engine/types/layout.h"

static void add_witness(const struct analysis *analysis, struct embedder_question *question,
                        const struct step *step, int64_t offset)
{
    /* What is loaded and then itself used as an address is a pointer. */
    struct witness witness = {offset, step->op->memory.size,
                              step->op->kind == PL_OP_LOAD && step->value.origin >= FIXED_ORIGINS &&
                                  origin_of(analysis, step->value.origin)->steps};

    for (unsigned i = 0; i < question->count; i++)
        if (memcmp(&question->witnesses[i], &witness, sizeof(witness)) == 0)
            return;
    question->witnesses[question->count++] = witness;
}

/* Accesses through the same pointer that always go with this one must fit too. */
static void pose_question(const struct analysis *analysis, const struct step *step,
                          const struct referent *inner, struct embedder_question *question)
{
    uint32_t link = origin_of(analysis, step->address.origin)->steps;

    question->inner = pl_type_canonical(inner->type);
    question->count = 0;
    add_witness(analysis, question, step, inner->offset);
    for (unsigned i = 1; link && i < MAX_WITNESSES; i++) {
        const struct step *other = &g_array_index(analysis->steps, struct step, link - 1);
        int64_t offset = (uint64_t)other->address.offset - step->address.offset + inner->offset;

        if (!pl_type_holds(inner->type, offset) &&
            (pl_runs_before(analysis, other->instruction, step->instruction) ||
             pl_runs_before(analysis, step->instruction, other->instruction)))
            add_witness(analysis, question, other, offset);
        link = other->next;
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
static void try_variables(const struct analysis *analysis, uint64_t address,
                          const struct embedder_question *question, struct candidates *found)
{
    const GArray *pointers = analysis->variables.pointers;
    g_autoptr(GPtrArray) structs = g_ptr_array_new();

    for (unsigned i = 0; i < pointers->len; i++) {
        const struct scoped_pointer *pointer = &g_array_index(pointers, struct scoped_pointer, i);

        if (pointer_in_scope(pointer, address) && pointer->pointee->size >= question->inner->size &&
            !pl_type_same(pointer->pointee, question->inner) &&
            !is_located(analysis, pointer->variable, address))
            g_ptr_array_add(structs, (void *)pointer->pointee);
    }
    pl_embedders_among(question, structs, found);
}

static bool is_in_header(struct pl_image *image, uint64_t address)
{
    const char *file = pl_image_symbolize(image, address)->locations[0].file;
    const char *extension = file ? strrchr(file, '.') : NULL;

    return extension && extension[1] == 'h' && !strchr(extension, '/');
}

/* A function in a header that casts its pointer is an accessor of a type from that header. */
static void prefer_own_header(const struct analysis *analysis, uint64_t address,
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

void pl_find_containers(struct analysis *analysis, const struct step *step,
                        struct candidates *candidates)
{
    const struct referent *nearest = pl_nearest_miss(candidates);
    uint64_t address = analysis_address(analysis, step->instruction);
    struct embedder_question question;

    candidates->count = 0;
    if (!nearest || nearest->reason != PL_REASON_BEYOND_TYPE || !type_is_aggregate(nearest->type) ||
        nearest->is_storage || nearest->is_hint || !analysis->unit ||
        ABS(nearest->offset / 2) > MAX_TYPE_SIZE)
        return;

    struct referent miss = *nearest;
    bool is_in_scope = false;
    if (miss.type->kind == PL_TYPE_STRUCT) {
        pose_question(analysis, step, &miss, &question);
        try_variables(analysis, address, &question, candidates);
        is_in_scope = candidates->count;
        if (!is_in_scope)
            pl_embedders_in_unit(&question, analysis->unit, candidates);
    }
    if (pl_is_other_element(analysis, step, &miss, candidates, is_in_scope)) {
        miss.offset = wrap_offset(miss.offset, miss.type->size);
        candidates->items[0] = miss;
        candidates->count = 1;
    }
    if (candidates->count > 1 && candidates->count < MAX_CANDIDATES)
        prefer_own_header(analysis, address, candidates);
    for (unsigned i = 0; i < candidates->count; i++)
        candidates->items[i].spread = miss.spread;
}

static bool claim_container(struct analysis *analysis, struct step *step)
{
    struct candidates candidates;

    if (pl_resolve_step(analysis, step, &candidates).reason != PL_REASON_BEYOND_TYPE)
        return false;

    const struct pl_type *inner = pl_nearest_miss(&candidates)->type;
    if (inner == step->seen_inner)
        return false;
    step->seen_inner = inner;
    pl_find_containers(analysis, step, &candidates);
    if (candidates.count != 1)
        return false;

    struct referent *container = &candidates.items[0];
    if (container->spread.stride)
        pl_type_fold_index(container->type, &container->offset, container->spread.stride);
    return pl_claim(analysis, step->address,
                    (struct claim){.offset = -container->offset,
                                   .type = container->type,
                                   .instruction = step->instruction,
                                   .source = container->source});
}

bool pl_claim_containers(struct analysis *analysis)
{
    g_autoptr(GPtrArray) misses = g_ptr_array_new();
    bool changed = false;

    for (unsigned i = 0; i < analysis->steps->len; i++) {
        struct step *step = &g_array_index(analysis->steps, struct step, i);

        bool is_fixed = step->address.origin < FIXED_ORIGINS;
        if (!step_is_access(step) || step->is_typed ||
            (is_fixed && (step->value.origin < FIXED_ORIGINS || !step->value.offset)))
            continue;
        struct referent referent = pl_resolve_step(analysis, step, NULL);
        if ((step->is_typed = referent.type))
            pl_note_elements(analysis, step, &referent);
        else if (referent.reason == PL_REASON_BEYOND_TYPE && !is_fixed)
            g_ptr_array_add(misses, step);
    }
    for (unsigned i = 0; i < misses->len; i++)
        changed |= claim_container(analysis, misses->pdata[i]);
    return changed;
}
