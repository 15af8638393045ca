#include "engine/types/container.h"

#include "engine/symbolize/scopes.h"
#include "engine/types/choose.h"
#include "engine/types/claims.h"
#include "engine/types/dies.h"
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

        if (address >= pointer->start && address < pointer->end &&
            pointer->pointee->size >= question->inner->size &&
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
    const struct referent *miss = pl_nearest_miss(candidates);
    uint64_t address = analysis_address(analysis, step->instruction);
    struct embedder_question question;

    candidates->count = 0;
    if (!miss || miss->reason != PL_REASON_BEYOND_TYPE || miss->type->kind != PL_TYPE_STRUCT ||
        miss->is_storage || miss->is_hint || !analysis->unit ||
        ABS(miss->offset / 2) > MAX_TYPE_SIZE)
        return;

    uint64_t stride = miss->stride;
    pose_question(analysis, step, miss, &question);
    try_variables(analysis, address, &question, candidates);
    if (!candidates->count)
        pl_embedders_in_unit(&question, analysis->unit, candidates);
    if (candidates->count > 1 && candidates->count < MAX_CANDIDATES)
        prefer_own_header(analysis, address, candidates);
    for (unsigned i = 0; i < candidates->count; i++)
        candidates->items[i].stride = stride;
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
