#include "engine/types/inference/claims.h"

#include "engine/types/inference/alternatives.h"
#include "engine/types/inference/callers.h"
#include "engine/types/inference/container.h"
#include "engine/types/inference/resolve.h"
#include "engine/types/model/layout.h"
#include "engine/types/values/runtime.h"
#include "engine/types/values/series.h"

enum {
    MAX_ROUNDS = 12,
    MIN_ARRAY_MARKS = 3,
    FEW_CLAIMS = 12,  /* on one origin; past this, a variable that adds nothing new is left out */
    MAX_CLAIMS = 512, /* on one origin; past this, a variable counts only where it is live */
};

/* It does not matter where a weak claim is made. That keeps the handlers of an interpreter, each of
 * which may follow every other, from making one for each pair. */
static bool is_implied(const struct type_analysis *analysis, const struct origin_facts *origin,
                       const struct claim *claim)
{
    for (uint32_t link = origin->claims; link;) {
        const struct claim *old = &g_array_index(analysis->claims, struct claim, link - 1);

        if (old->offset == claim->offset && old->type == claim->type &&
            (old->is_weak ? claim->is_weak
                          : pl_runs_before(analysis, old->instruction, claim->instruction)))
            return true;
        link = old->next;
    }
    return false;
}

/* Such as an allocator, which shares its address with what holds it. */
static bool is_empty_class(const struct pl_type *type)
{
    return type->kind == PL_TYPE_STRUCT && type->size == 1 && !pl_type_has_leaf(type, 0, 1);
}

bool pl_claim(struct type_analysis *analysis, struct value value, struct claim claim)
{
    struct origin_facts *origin = facts_of(analysis, value.origin);
    bool is_fixed = value.origin < FIXED_ORIGINS;

    claim.offset = value_plus(value, claim.offset).offset;
    if (!value.origin || is_empty_class(claim.type) ||
        (value.origin == ORIGIN_NUMBER && !pl_is_absolute_address(analysis->image, value.offset)))
        return false;
    if (is_fixed || origin->claim_count == MAX_CLAIMS) {
        if (claim.location) {
            pl_intervals_add(&analysis->scoped_claims, value.origin, claim.location->start,
                             claim.location->end, analysis->claims->len);
            g_array_append_val(analysis->claims, claim);
            origin->has_scoped_claims = true;
        }
        return claim.location;
    }
    if ((!claim.location || origin->claim_count > FEW_CLAIMS) &&
        is_implied(analysis, origin, &claim))
        return false;
    claim.next = origin->claims;
    g_array_append_val(analysis->claims, claim);
    origin->claims = analysis->claims->len;
    origin->claim_count++;
    origin->version++;
    return true;
}

static void claim_location(struct type_analysis *analysis, const struct location *location,
                           struct value value, uint32_t instruction)
{
    struct claim claim = {
        .offset = location->is_variable ? -location->first : 0,
        .type = location->pointee,
        .location = location,
        .instruction = instruction,
        .source = location->is_variable ? PL_SOURCE_LOCAL : PL_SOURCE_VARIABLE,
        .is_parameter = location->is_parameter,
    };

    pl_claim(analysis, value, claim);
}

static void claim_slot(struct type_analysis *analysis, const struct location *location,
                       struct value word, uint32_t instruction)
{
    struct claim claim = {.offset = location->bias,
                          .type = location->pointee,
                          .name = dwarf_diename((Dwarf_Die *)&location->die),
                          .instruction = instruction,
                          .source = PL_SOURCE_VARIABLE,
                          .is_parameter = location->is_parameter};

    if (!location->is_indirect) {
        if (!location->is_variable || claim.type->kind != PL_TYPE_POINTER)
            return;
        claim.type = pl_type_target(claim.type);
    }
    pl_claim(analysis, word, claim);
}

static void want(struct type_analysis *analysis, GArray *pending, struct value value)
{
    struct origin_facts *origin = facts_of(analysis, value.origin);

    if (!origin->is_wanted)
        g_array_append_val(pending, value.origin);
    origin->is_wanted = true;
}

/* Most values are never used as addresses, and no time is spent on those. */
static void mark_wanted(struct type_analysis *analysis)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (unsigned i = 0; i < analysis->dataflow->effects->len; i++) {
        const struct effect *effect = &g_array_index(analysis->dataflow->effects, struct effect, i);
        want(analysis, pending, effect->address);
        /* A caller is analysed for what it passes. */
        for (unsigned j = 0; analysis->depth && effect_is_call(effect) && j < MAX_STACK_ARGUMENTS;
             j++)
            want(analysis, pending, passed_argument(analysis->dataflow, effect, j));
    }
    for (unsigned i = 0; i < pending->len; i++) {
        uint32_t index = g_array_index(pending, uint32_t, i);
        const struct origin *origin = origin_of(analysis->dataflow, index);

        if (origin->kind >= ORIGIN_CHOICE) {
            struct series series = pl_origin_series(analysis->dataflow, index);
            const struct join_input *inputs = pl_origin_inputs(analysis->dataflow, index);

            if (series.is_stepped && series.value.origin >= FIXED_ORIGINS)
                facts_of(analysis, series.value.origin)->step = series.indexing.stride;
            for (uint32_t j = 0; j < origin->input_count; j++)
                want(analysis, pending, inputs[j].value);
        } else if (origin->kind == ORIGIN_SUM || origin->keeps_pointer) {
            want(analysis, pending, origin->a);
            want(analysis, pending, origin->b);
        }
    }
}

/* Several variables may be in one slot at once, and each has its say. */
static void claim_through_locals(struct type_analysis *analysis, const struct effect *effect)
{
    const struct flow_instruction *instruction =
        &analysis->graph->instructions[effect->instruction];
    const GPtrArray *locals =
        pl_locals_starting_at(analysis->locals, effect->address.offset, instruction->address);

    for (unsigned i = 0; i < locals->len; i++) {
        const struct location *location =
            ((const struct frame_variable *)locals->pdata[i])->location;

        /* The store that ends a variable's stay in a slot is that of the next one. */
        if (effect->op->kind == PL_OP_LOAD || !location->is_listed ||
            location_holds(location, instruction->address + instruction->size))
            claim_slot(analysis, location, effect->value, effect->instruction);
    }
}

static bool define(struct origin_facts *origin, struct referent definition)
{
    bool changed = origin->definition.type != definition.type;

    origin->definition = definition;
    origin->version++;
    return changed;
}

/* Whether more may be known of an effect's address than when it was last looked at. */
static bool is_stale(const struct type_analysis *analysis, const struct effect *effect)
{
    const struct origin_facts *base = facts_of(analysis, effect->address.origin);
    struct effect_facts *facts = effect_facts_of(analysis, effect);
    bool is_stale = !facts->is_settled ||
                    origin_of(analysis->dataflow, effect->address.origin)->kind >= ORIGIN_MASKED ||
                    base->claim_count != facts->seen_claims ||
                    base->definition.type != facts->seen_type;

    facts->seen_claims = base->claim_count;
    facts->seen_type = base->definition.type;
    return is_stale;
}

/* The second of {T *next; T **previous} points to the first of another such pair. */
static bool is_back_link(const struct leaf *leaf)
{
    const struct pl_type *pointee = pl_type_target(leaf->type);

    return pointee->kind == PL_TYPE_POINTER && leaf->parent && !leaf->in_array &&
           leaf->parent->size == 2 * leaf->size && type_is_aggregate(pl_type_target(pointee)) &&
           pl_type_same(pl_type_member(leaf->parent, 0)->type, pointee);
}

/* Several pointers to one struct, such as start, top and end, mark places in an array of them.
 * Those to a struct that has links of its own are the ends of a list. */
static bool marks_array(const struct leaf *leaf)
{
    const struct pl_type *pointee = pl_type_target(leaf->type);
    const struct pl_member *member;
    unsigned marks = 0;

    if (!leaf->parent || leaf->parent->kind != PL_TYPE_STRUCT || !type_is_aggregate(pointee))
        return false;
    for (size_t i = 0; (member = pl_type_member(leaf->parent, i)); i++)
        marks += member->type->kind == PL_TYPE_POINTER && pl_type_target(member->type) == pointee;
    for (size_t i = 0; marks >= MIN_ARRAY_MARKS && (member = pl_type_member(pointee, i)); i++)
        if (member->type->kind == PL_TYPE_POINTER &&
            pl_type_same(pl_type_target(member->type), pointee))
            return false;
    return marks >= MIN_ARRAY_MARKS && leaf->parent->members->len <= marks + 1;
}

/* Whether all the members that an access may be to are pointers of one type; leaf gets the first.
 */
static bool is_to_pointer(const struct referent *holder, unsigned size, struct leaf *leaf)
{
    const struct pl_type *type = NULL;
    struct offsets offsets;

    if (!pl_possible_offsets(holder, size, &offsets))
        return false;
    for (unsigned i = offsets.count; i-- > 0; type = leaf->type) {
        pl_type_leaf(holder->type, offsets.items[i], size, leaf);
        if (leaf->type->kind != PL_TYPE_POINTER || leaf->offset != offsets.items[i] ||
            leaf->is_ambiguous || (type && !pl_type_same(type, leaf->type)))
            return false;
    }
    return type;
}

/* What is loaded from a pointer member, or stored to one, has that member's type. */
static bool claim_access(struct type_analysis *analysis, const struct effect *effect)
{
    struct origin *origin = origin_of(analysis->dataflow, effect->value.origin);
    struct leaf leaf;

    if (effect->op->memory.size != analysis->arch->word_size ||
        !facts_of(analysis, effect->value.origin)->is_wanted ||
        effect->value.origin == ORIGIN_NUMBER)
        return false;
    if (!is_stale(analysis, effect))
        return false;
    if (effect->address.origin == ORIGIN_FRAME)
        claim_through_locals(analysis, effect);
    effect_facts_of(analysis, effect)->is_settled = true;

    struct referent holder = pl_resolve_access(analysis, effect, NULL);
    if (!holder.type || !is_to_pointer(&holder, effect->op->memory.size, &leaf))
        return false;

    const struct pl_type *pointee = pl_type_target(leaf.type);
    bool is_variable = holder.source == PL_SOURCE_LOCAL && !leaf.depth && !leaf.in_array;
    enum pl_type_source source = is_variable ? PL_SOURCE_VARIABLE : PL_SOURCE_MEMBER;
    const char *name = leaf.depth ? leaf.names[leaf.depth - 1] : holder.name;
    if (origin->kind == ORIGIN_LOAD && origin->instruction == effect->instruction &&
        effect->op->kind == PL_OP_LOAD)
        return define(facts_of(analysis, effect->value.origin),
                      (struct referent){.type = pointee,
                                        .next_type = is_back_link(&leaf) ? leaf.type : NULL,
                                        .name = name,
                                        .source = source,
                                        .is_in_array = marks_array(&leaf)});
    return pl_claim(
        analysis, effect->value,
        (struct claim){
            .type = pointee, .name = name, .instruction = effect->instruction, .source = source});
}

/* Whether a return is reached only by a test that has found its result to be null. Compilers return
 * any null pointer in place of a null of the right type. */
static bool returns_null(const struct type_analysis *analysis, const struct effect *effect)
{
    const struct flow_graph *graph = analysis->graph;
    const struct flow_block *block = &graph->blocks[graph->instructions[effect->instruction].block];

    if (block->first != effect->instruction || block->predecessor_count != 1 ||
        block->predecessors->kind != EDGE_BRANCH)
        return false;

    const struct flow_block *before = &graph->blocks[block->predecessors->from];
    const struct flow_instruction *test = &graph->instructions[before->first + before->count - 1];
    const struct pl_op *compare = test->ops;
    return (compare->kind == PL_OP_COMPARE || compare->kind == PL_OP_COMPARE_UNSIGNED) &&
           compare->a.kind == PL_OPERAND_REGISTER && compare->a.reg == analysis->arch->result &&
           compare->b.kind == PL_OPERAND_CONSTANT && !compare->b.value &&
           flow_transfer(test)->condition == PL_IF_EQUAL;
}

static void claim_return(struct type_analysis *analysis, const struct effect *effect)
{
    const struct pl_type *type = analysis->dataflow->function
                                     ? pl_type_of(analysis->image, analysis->dataflow->function)
                                     : &pl_void_type;

    if (type->kind == PL_TYPE_POINTER && !returns_null(analysis, effect))
        pl_claim(analysis, effect->value,
                 (struct claim){.type = pl_type_target(type),
                                .name = dwarf_diename(analysis->dataflow->function),
                                .instruction = effect->instruction,
                                .source = PL_SOURCE_RESULT});
}

static bool claim_effect(struct type_analysis *analysis, const struct effect *effect)
{
    if (effect_is_access(effect))
        return claim_access(analysis, effect);
    if (effect_facts_of(analysis, effect)->is_settled)
        return false;
    if (effect->op->kind != PL_OP_RETURN)
        return effect_facts_of(analysis, effect)->is_settled = pl_claim_call(analysis, effect);
    claim_return(analysis, effect);
    return effect_facts_of(analysis, effect)->is_settled = true;
}

/* Whether a join is one pointer or else null, as a C++ cast between a class and its base is. */
static bool has_one_pointer(struct type_analysis *analysis, uint32_t join)
{
    const struct join_input *inputs = pl_origin_inputs(analysis->dataflow, join);
    unsigned pointers = 0;

    for (uint32_t i = 0; i < origin_of(analysis->dataflow, join)->input_count; i++)
        pointers += !value_equal(inputs[i].value, (struct value){0, ORIGIN_NUMBER});
    return pointers == 1;
}

/* What is said of a join is a hint about each of its inputs, such as a result of malloc(). */
static bool claim_inputs(struct type_analysis *analysis)
{
    bool changed = false;

    for (uint32_t index = analysis->dataflow->origins->len; index-- > FIXED_ORIGINS;) {
        const struct origin *origin = origin_of(analysis->dataflow, index);
        struct origin_facts *facts = facts_of(analysis, index);

        if (!facts->is_wanted || facts->claim_count == facts->passed_claims ||
            origin->kind < ORIGIN_CHOICE)
            continue;
        facts->passed_claims = facts->claim_count;

        struct referent agreed = pl_agreed_claim(analysis, index);
        bool is_weak = !has_one_pointer(analysis, index);
        for (uint32_t i = 0; agreed.type && i < origin->input_count; i++) {
            struct value input = pl_origin_inputs(analysis->dataflow, index)[i].value;
            if (input.origin != index)
                changed |= pl_claim(analysis, input,
                                    (struct claim){.offset = -agreed.offset,
                                                   .type = agreed.type,
                                                   .name = agreed.name,
                                                   .instruction = origin->instruction,
                                                   .source = agreed.source,
                                                   .is_weak = is_weak});
        }
    }
    return changed;
}

static bool run_round(struct type_analysis *analysis)
{
    bool changed = false;

    analysis->round++;
    for (unsigned i = 0; i < analysis->dataflow->effects->len; i++)
        changed |=
            claim_effect(analysis, &g_array_index(analysis->dataflow->effects, struct effect, i));
    return changed;
}

void pl_propagate_claims(struct type_analysis *analysis)
{
    const GArray *bindings = analysis->dataflow->bindings;

    for (unsigned i = 0; i < bindings->len; i++) {
        const struct binding *binding = &g_array_index(bindings, struct binding, i);

        if (!pl_binds_local(binding) && !binding->location->is_indirect)
            claim_location(analysis, binding->location, binding->value, binding->instruction);
        if (binding->word.origin)
            claim_slot(analysis, binding->location, binding->word, binding->instruction);
    }
    mark_wanted(analysis);
    /* The less certain kinds of reasoning wait until the more certain have nothing to add. */
    while (analysis->round < MAX_ROUNDS &&
           (run_round(analysis) || claim_inputs(analysis) || pl_claim_from_callers(analysis) ||
            pl_claim_containers(analysis)))
        continue;
    analysis->round++;
}
