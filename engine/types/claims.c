#include "engine/types/claims.h"

#include "engine/types/container.h"
#include "engine/types/layout.h"
#include "engine/types/resolve.h"
#include "engine/types/runtime.h"
#include "engine/types/series.h"

enum {
    MAX_ROUNDS = 12,
    FEW_CLAIMS = 12,  /* on one origin; past this, a variable that adds nothing new is left out */
    MAX_CLAIMS = 512, /* on one origin */
    MAX_LOCALS = 1 << 14,
};

static bool is_implied(const struct analysis *analysis, const struct origin *origin,
                       const struct claim *claim)
{
    for (uint32_t link = origin->claims; link;) {
        const struct claim *old = &g_array_index(analysis->claims, struct claim, link - 1);

        if (old->offset == claim->offset && old->type == claim->type &&
            old->is_weak <= claim->is_weak &&
            pl_runs_before(analysis, old->instruction, claim->instruction))
            return true;
        link = old->next;
    }
    return false;
}

bool pl_claim(struct analysis *analysis, struct value value, struct claim claim)
{
    struct origin *origin = origin_of(analysis, value.origin);
    bool is_fixed = value.origin < FIXED_ORIGINS;

    claim.offset = value_plus(value, claim.offset).offset;
    if (!value.origin || origin->claim_count == MAX_CLAIMS || (is_fixed && !claim.location) ||
        (value.origin == ORIGIN_NUMBER && !pl_is_absolute_address(analysis->image, value.offset)))
        return false;
    if (!is_fixed && (!claim.location || origin->claim_count > FEW_CLAIMS) &&
        is_implied(analysis, origin, &claim))
        return false;
    claim.next = origin->claims;
    g_array_append_val(analysis->claims, claim);
    origin->claims = analysis->claims->len;
    origin->claim_count++;
    return true;
}

void pl_claim_location(struct analysis *analysis, const struct location *location,
                       struct value value, uint32_t instruction)
{
    struct claim claim = {
        .offset = location->is_variable && !location->is_indirect ? -location->first : 0,
        .type = location->pointee,
        .location = location,
        .instruction = instruction,
        .source = location->is_variable ? PL_SOURCE_LOCAL : PL_SOURCE_VARIABLE,
    };

    if (value.origin == ORIGIN_FRAME && (location->is_variable || location->is_indirect)) {
        claim.offset = value_plus(value, claim.offset).offset;
        if (analysis->locals->len < MAX_LOCALS)
            g_array_append_val(analysis->locals, claim);
    } else if (!location->is_indirect) {
        pl_claim(analysis, value, claim);
    }
}

void pl_claim_slot(struct analysis *analysis, const struct location *location, struct value word,
                   uint32_t instruction)
{
    struct claim claim = {.offset = location->bias,
                          .type = location->pointee,
                          .name = dwarf_diename((Dwarf_Die *)&location->die),
                          .instruction = instruction,
                          .source = PL_SOURCE_VARIABLE};

    if (!location->is_indirect) {
        if (!location->is_variable || claim.type->kind != PL_TYPE_POINTER)
            return;
        claim.type = pl_type_target(claim.type);
    }
    pl_claim(analysis, word, claim);
}

static void want(struct analysis *analysis, GArray *pending, struct value value)
{
    struct origin *origin = origin_of(analysis, value.origin);

    if (!origin->is_wanted)
        g_array_append_val(pending, value.origin);
    origin->is_wanted = true;
}

/* Most values are never used as addresses, and no time is spent on those. */
static void mark_wanted(struct analysis *analysis)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (unsigned i = 0; i < analysis->steps->len; i++) {
        struct step *step = &g_array_index(analysis->steps, struct step, i);
        struct origin *origin = origin_of(analysis, step->address.origin);

        want(analysis, pending, step->address);
        if (step_is_access(step)) {
            step->next = origin->steps;
            origin->steps = i + 1;
        }
    }
    for (unsigned i = 0; i < pending->len; i++) {
        uint32_t index = g_array_index(pending, uint32_t, i);
        const struct origin *origin = origin_of(analysis, index);

        if (origin->kind >= ORIGIN_CHOICE) {
            struct series series = pl_origin_series(analysis, index);
            const struct value *inputs = pl_origin_inputs(analysis, index);

            if (series.is_stepped && series.value.origin >= FIXED_ORIGINS)
                origin_of(analysis, series.value.origin)->step = series.spread.stride;
            for (uint32_t j = 0; j < origin->input_count; j++)
                want(analysis, pending, inputs[j]);
        } else if (origin->kind == ORIGIN_SUM || origin->keeps_pointer) {
            want(analysis, pending, origin->a);
            want(analysis, pending, origin->b);
        }
    }
}

/* Several variables may be in one slot at once, and each has its say. */
static void claim_through_locals(struct analysis *analysis, const struct step *step)
{
    uint64_t address = analysis_address(analysis, step->instruction);

    for (unsigned i = 0; i < analysis->locals->len; i++) {
        const struct claim *local = &g_array_index(analysis->locals, struct claim, i);

        if (local->offset == step->address.offset && location_holds(local->location, address))
            pl_claim_slot(analysis, local->location, step->value, step->instruction);
    }
}

static bool define(struct origin *origin, struct referent definition)
{
    bool changed = origin->definition.type != definition.type;

    origin->definition = definition;
    return changed;
}

/* Whether more may be known of a step's address than when it was last looked at. */
static bool has_news(const struct analysis *analysis, struct step *step)
{
    const struct origin *base = origin_of(analysis, step->address.origin);
    bool has_news = !step->is_settled || base->kind >= ORIGIN_MASKED ||
                    base->claim_count != step->seen_claims ||
                    base->definition.type != step->seen_type;

    step->seen_claims = base->claim_count;
    step->seen_type = base->definition.type;
    return has_news;
}

/* The second of {T *next; T **previous} points to the first of another such pair. */
static bool is_back_link(const struct leaf *leaf)
{
    const struct pl_type *pointee = pl_type_target(leaf->type);

    return pointee->kind == PL_TYPE_POINTER && leaf->parent && !leaf->in_array &&
           leaf->parent->size == 2 * leaf->size && type_is_aggregate(pl_type_target(pointee)) &&
           pl_type_same(pl_type_member(leaf->parent, 0)->type, pointee);
}

/* What is loaded from a pointer member, or stored to one, has that member's type. */
static bool claim_access(struct analysis *analysis, struct step *step)
{
    struct origin *origin = origin_of(analysis, step->value.origin);
    struct leaf leaf;

    if (step->op->memory.size != analysis->arch->word_size || !origin->is_wanted ||
        step->value.origin == ORIGIN_NUMBER)
        return false;
    if (!has_news(analysis, step))
        return false;
    if (step->address.origin == ORIGIN_FRAME)
        claim_through_locals(analysis, step);
    step->is_settled = true;

    struct referent holder = pl_resolve_step(analysis, step, NULL);
    if (!holder.type)
        return false;
    pl_type_leaf(holder.type, holder.offset, step->op->memory.size, &leaf);
    if (leaf.type->kind != PL_TYPE_POINTER || leaf.offset != holder.offset || leaf.is_ambiguous)
        return false;

    const struct pl_type *pointee = pl_type_target(leaf.type);
    bool is_variable = holder.source == PL_SOURCE_LOCAL && !leaf.depth && !leaf.in_array;
    enum pl_type_source source = is_variable ? PL_SOURCE_VARIABLE : PL_SOURCE_MEMBER;
    const char *name = leaf.depth ? leaf.names[leaf.depth - 1] : holder.name;
    if (origin->kind == ORIGIN_LOAD && origin->instruction == step->instruction &&
        step->op->kind == PL_OP_LOAD)
        return define(origin, (struct referent){.type = pointee,
                                                .follower = is_back_link(&leaf) ? leaf.type : NULL,
                                                .name = name,
                                                .source = source});
    return pl_claim(
        analysis, step->value,
        (struct claim){
            .type = pointee, .name = name, .instruction = step->instruction, .source = source});
}

static void claim_return(struct analysis *analysis, const struct step *step)
{
    const struct pl_type *type =
        analysis->function ? pl_type_of(analysis->image, analysis->function) : &pl_void_type;

    if (type->kind == PL_TYPE_POINTER)
        pl_claim(analysis, step->value,
                 (struct claim){.type = pl_type_target(type),
                                .name = dwarf_diename(analysis->function),
                                .instruction = step->instruction,
                                .source = PL_SOURCE_RESULT});
}

static bool claim_step(struct analysis *analysis, struct step *step)
{
    if (step_is_access(step))
        return claim_access(analysis, step);
    if (step->is_settled)
        return false;
    if (step->op->kind != PL_OP_RETURN)
        return step->is_settled = pl_claim_call(analysis, step);
    claim_return(analysis, step);
    return step->is_settled = true;
}

/* Whether a join is one pointer or else null, as a C++ cast between a class and its base is. */
static bool has_one_pointer(struct analysis *analysis, uint32_t join)
{
    const struct value *inputs = pl_origin_inputs(analysis, join);
    unsigned pointers = 0;

    for (uint32_t i = 0; i < origin_of(analysis, join)->input_count; i++)
        pointers += !value_equal(inputs[i], (struct value){0, ORIGIN_NUMBER});
    return pointers == 1;
}

/* What is said of a join is a hint about each of its inputs, such as a result of malloc(). */
static bool claim_inputs(struct analysis *analysis)
{
    bool changed = false;

    for (uint32_t index = analysis->origins->len; index-- > FIXED_ORIGINS;) {
        const struct origin *origin = origin_of(analysis, index);
        if (origin->kind < ORIGIN_CHOICE || !origin->is_wanted || !origin->claims)
            continue;

        struct referent agreed = pl_agreed_claim(analysis, index);
        for (uint32_t i = 0; agreed.type && i < origin->input_count; i++) {
            struct value input = pl_origin_inputs(analysis, index)[i];
            if (input.origin != index)
                changed |= pl_claim(analysis, input,
                                    (struct claim){.offset = -agreed.offset,
                                                   .type = agreed.type,
                                                   .name = agreed.name,
                                                   .instruction = origin->instruction,
                                                   .source = agreed.source,
                                                   .is_weak = !has_one_pointer(analysis, index)});
        }
    }
    return changed;
}

static bool run_round(struct analysis *analysis)
{
    bool changed = false;

    analysis->round++;
    for (unsigned i = 0; i < analysis->steps->len; i++)
        changed |= claim_step(analysis, &g_array_index(analysis->steps, struct step, i));
    return changed;
}

void pl_propagate_claims(struct analysis *analysis)
{
    mark_wanted(analysis);
    /* The less certain kinds of reasoning wait until the more certain have nothing to add. */
    while (analysis->round < MAX_ROUNDS &&
           (run_round(analysis) || claim_inputs(analysis) || pl_claim_containers(analysis)))
        continue;
    analysis->round++;
}
