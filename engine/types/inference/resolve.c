#include "engine/types/inference/resolve.h"

#include "engine/types/inference/choose.h"
#include "engine/types/inference/fit.h"
#include "engine/types/inference/neighbours.h"
#include "engine/types/inference/storage.h"
#include "engine/types/model/bases.h"
#include "engine/types/model/layout.h"
#include "engine/types/values/runtime.h"
#include "engine/types/values/series.h"

enum {
    MAX_GATHER_STEPS = 32, /* origins that are looked at for one address */
    MAX_JOIN_DEPTH = 24,   /* a join that is further off is taken as it was in the last round */
};

struct query {
    struct type_analysis *analysis;
    uint32_t at;
    unsigned size; /* of the access, or 0 */
    unsigned depth, steps;
    enum pl_type_reason reason; /* why a fixed address is no variable's */
    struct candidates *found;
};

static uint32_t block_of(const struct type_analysis *analysis, uint32_t instruction)
{
    return analysis->graph->instructions[instruction].block;
}

bool pl_runs_before(const struct type_analysis *analysis, uint32_t first, uint32_t second)
{
    uint32_t a = block_of(analysis, first), b = block_of(analysis, second);
    return a == b ? first <= second : tree_holds(analysis->dataflow->order.dominators, a, b);
}

static bool is_predicated(const struct flow_instruction *instruction)
{
    return instruction->op_count && instruction->ops->condition != PL_ALWAYS &&
           instruction->ops->kind <= PL_OP_STORE;
}

static enum claim_strength strength_of(const struct type_analysis *analysis,
                                       const struct claim *claim, uint32_t at)
{
    uint32_t there = block_of(analysis, claim->instruction), here = block_of(analysis, at);

    if (claim->is_weak)
        return STRENGTH_ELSEWHERE;
    if (claim->location &&
        location_holds(claim->location, instruction_address(analysis->dataflow, at)))
        return STRENGTH_LIVE;
    if (pl_runs_before(analysis, claim->instruction, at))
        return claim->source == PL_SOURCE_VARIABLE ? STRENGTH_NAMED : STRENGTH_EARLIER;
    return (there == here || tree_holds(analysis->dataflow->order.postdominators, there, here)) &&
                   !is_predicated(&analysis->graph->instructions[claim->instruction])
               ? STRENGTH_LATER
               : STRENGTH_ELSEWHERE;
}

/* A large object has more parts than there is room for, and those far off matter least. */
static int worth(const struct referent *candidate)
{
    return 2 * candidate->strength +
           ((uint64_t)candidate->offset < (uint64_t)candidate->type->size);
}

/* Of several that say the same thing, the firmest is kept. */
static void add_candidate(struct candidates *found, const struct referent *candidate)
{
    struct referent *weakest = NULL;

    for (unsigned i = 0; i < found->count; i++) {
        struct referent *old = &found->items[i];

        if (old->type == candidate->type && old->offset == candidate->offset &&
            old->indexing.stride == candidate->indexing.stride) {
            bool is_parameter = old->is_parameter || candidate->is_parameter;

            if (candidate->strength > old->strength ||
                (candidate->strength == old->strength && old->is_hint))
                *old = *candidate;
            old->is_parameter = is_parameter;
            return;
        }
        if (!weakest || worth(old) < worth(weakest))
            weakest = old;
    }
    if (found->count < MAX_CANDIDATES)
        found->items[found->count++] = *candidate;
    else if (weakest && worth(candidate) > worth(weakest))
        *weakest = *candidate;
}

/* A pointer to one object at a fixed address says nothing about the objects around it. */
static bool reaches(const struct claim *claim, struct value address)
{
    int64_t offset = (uint64_t)address.offset - claim->offset;

    return offset >= 0 && (offset < claim->type->size ||
                           (address.origin == ORIGIN_FRAME && address.offset < DETACHED_STACK &&
                            offset < DETACHED_SPAN / 2));
}

static void gather_claim(const struct query *query, struct series address,
                         const struct claim *claim)
{
    /* A scalar variable "in" an object is only a copy of one of its members. */
    bool is_copy = claim->location && claim->location->is_variable && type_is_scalar(claim->type);
    struct referent candidate = {
        .type = claim->type,
        .offset = (uint64_t)address.value.offset - claim->offset,
        .indexing = address.indexing,
        .name = claim->name,
        .location = claim->location,
        .source = claim->source,
        .strength = strength_of(query->analysis, claim, query->at),
        .depth = claim->location ? claim->location->depth : 0,
        .is_alone = is_copy,
        .is_parameter = claim->is_parameter,
        .is_hint = claim->is_weak,
    };

    if (!is_copy || (pl_type_holds(claim->type, candidate.offset) && !address.indexing.stride))
        add_candidate(query->found, &candidate);
}

static void gather_claims(const struct query *query, struct series address)
{
    struct type_analysis *analysis = query->analysis;
    const struct origin_facts *facts = facts_of(analysis, address.value.origin);
    const struct claim *claims = (const struct claim *)analysis->claims->data;

    if (facts->has_scoped_claims)
        pl_intervals_find(&analysis->scoped_claims, address.value.origin,
                          instruction_address(analysis->dataflow, query->at), analysis->found);
    for (unsigned i = facts->has_scoped_claims ? analysis->found->len : 0; i-- > 0;) {
        const struct claim *claim = &claims[g_array_index(analysis->found, uint32_t, i)];

        if (address.value.origin >= FIXED_ORIGINS || reaches(claim, address.value))
            gather_claim(query, address, claim);
    }
    for (uint32_t link = facts->claims; link; link = claims[link - 1].next) {
        gather_claim(query, address, &claims[link - 1]);
    }
}

static void gather(struct query *query, struct series address);

/* Gathers for base, to which an origin that is taken for a number is added. */
static void gather_indexed(struct query *query, struct series address, uint32_t base,
                           uint32_t index, int64_t sign)
{
    struct series number = pl_origin_number(query->analysis->dataflow, index);

    number.indexing.start = (uint64_t)number.value.offset * sign;
    address.value = value_plus((struct value){address.value.offset, base}, number.indexing.start);
    address.indexing = pl_indexing_sum(address.indexing, number.indexing);
    address.is_stepped = false;
    gather(query, address);
}

static bool has_pointee(const struct candidates *found)
{
    for (unsigned i = 0; i < found->count; i++)
        if (!found->items[i].is_hint)
            return true;
    return false;
}

/* A virtual base is found by adding to an object's address a word from before its vtable's start.
 * Returns whether that is what the sum of object and term is. */
static bool gather_virtual_base(struct query *query, struct series address, uint32_t object,
                                uint32_t term)
{
    const struct dataflow *dataflow = query->analysis->dataflow;
    const struct origin *offset = origin_of(dataflow, term);
    const struct origin *vtable = origin_of(dataflow, offset->a.origin);
    struct candidates *found = query->found, classes;

    if (offset->kind != ORIGIN_LOAD || offset->a.offset >= 0 || vtable->kind != ORIGIN_LOAD ||
        vtable->a.origin != object)
        return false;
    classes.count = 0;
    query->found = &classes;
    gather(query, (struct series){.value = vtable->a});
    query->found = found;
    for (unsigned i = 0; i < classes.count; i++) {
        struct referent candidate = classes.items[i];
        const struct pl_type *base =
            pl_virtual_base_at(candidate.type, candidate.offset, offset->a.offset);

        if (!base)
            continue;

        /* Only a variable is known not to be part of an object of some other class. */
        int64_t start = candidate.is_storage ? pl_virtual_base_offset(candidate.type, base) : -1;
        if (start < 0) {
            candidate.type = base;
            candidate.is_storage = false;
        }
        candidate.offset = (uint64_t)address.value.offset - vtable->a.offset + MAX(start, 0);
        candidate.indexing = address.indexing;
        add_candidate(found, &candidate);
    }
    return true;
}

/* Debug info may say that a pointer is in the register of the counter that has replaced it. */
static bool is_counter(const struct type_analysis *analysis, uint32_t origin)
{
    if (origin_of(analysis->dataflow, origin)->kind != ORIGIN_JOIN)
        return false;

    struct series series = pl_origin_series(analysis->dataflow, origin);
    return series.value.origin == ORIGIN_NUMBER && series.is_stepped && !series.indexing.is_open &&
           !pl_is_absolute_address(analysis->image, series.value.offset);
}

/* The pointer is whichever term anything is known to be pointed to by; not both. */
static void gather_sum(struct query *query, struct series address, const struct origin *sum)
{
    struct candidates *found = query->found, terms[2];
    const uint32_t origins[] = {sum->a.origin, sum->b.origin};

    if (sum->factor > 0 && (gather_virtual_base(query, address, origins[0], origins[1]) ||
                            gather_virtual_base(query, address, origins[1], origins[0])))
        return;
    for (int i = 0; i < 2; i++) {
        terms[i].count = 0;
        query->found = &terms[i];
        if (is_counter(query->analysis, origins[i]))
            continue;
        if (origins[i] == ORIGIN_CPU || origins[!i] != ORIGIN_CPU)
            gather_indexed(query, address, origins[i], origins[!i], i ? 1 : sum->factor);
        else
            gather(query,
                   (struct series){{address.value.offset, origins[i]}, address.indexing, false});
    }
    query->found = found;

    int pointer = has_pointee(&terms[1]) || !terms[0].count;
    if (origins[!pointer] != ORIGIN_CPU && pointer && (has_pointee(&terms[0]) || sum->factor < 0))
        return;
    if (origins[pointer] == ORIGIN_CPU && has_pointee(&terms[!pointer]))
        pointer = !pointer;
    for (unsigned i = 0; i < terms[pointer].count; i++)
        add_candidate(found, &terms[pointer].items[i]);
}

static struct referent resolve(struct query *query, struct value address, unsigned size);

/* What a value points to, which need not lie within the type. */
static struct referent pointee(struct type_analysis *analysis, struct value value, uint32_t at,
                               unsigned depth)
{
    struct candidates found;
    struct query query = {.analysis = analysis, .at = at, .depth = depth, .found = &found};
    struct referent referent = resolve(&query, value, 0);
    const struct referent *miss = referent.type ? NULL : pl_nearest_miss(&found);

    if (miss && miss->reason != PL_REASON_VOID_POINTER && !miss->is_storage &&
        miss->strength > STRENGTH_ELSEWHERE && ABS(miss->offset / 2) < MAX_TYPE_SIZE) {
        referent = *miss;
        referent.reason = PL_REASON_NONE;
    }
    return referent;
}

struct dispatched_value {
    struct referent pointee;
    uint16_t version;
    uint8_t round;
    bool is_cut_short; /* by MAX_JOIN_DEPTH */
};

/* Each handler of an interpreter hands its values to every other, so what they point to is worked
 * out once in a round, and not once for each pair. */
static struct referent input_pointee(struct type_analysis *analysis, const struct origin *join,
                                     struct join_input input, unsigned depth)
{
    const struct flow_block *from = &analysis->graph->blocks[block_of(analysis, input.instruction)];

    if (from->successor_count <= 2 || input.instruction == join->instruction)
        return pointee(analysis, input.value, input.instruction, depth);

    const struct origin_facts *facts = facts_of(analysis, input.value.origin);
    void *key = GSIZE_TO_POINTER((size_t)input.instruction * MAX_PLACES + join->place);
    struct dispatched_value *known = g_hash_table_lookup(analysis->dispatched, key);
    bool is_cut_short = depth >= MAX_JOIN_DEPTH;
    if (!known)
        g_hash_table_insert(analysis->dispatched, key, known = g_new0(struct dispatched_value, 1));
    if (known->round != analysis->round || known->version != facts->version ||
        known->is_cut_short > is_cut_short) {
        struct referent found = pointee(analysis, input.value, input.instruction, depth);
        *known = (struct dispatched_value){found, facts->version, analysis->round, is_cut_short};
    }
    return known->pointee;
}

/* With an input of unknown type, only what the pointer itself points to is still likely. */
static void forget_container(struct referent *referent)
{
    struct referent inner = *referent;

    for (unsigned depth = 0; inner.offset > 0 && depth < MAX_TYPE_DEPTH; depth++) {
        inner.is_alone = inner.type->kind != PL_TYPE_ARRAY;
        if (!pl_type_descend(&inner.type, &inner.offset))
            return;
    }
    *referent = inner;
}

static struct referent meet_inputs(struct type_analysis *analysis, uint32_t index, unsigned depth)
{
    const struct origin *join = origin_of(analysis->dataflow, index);
    struct referent met = {0};
    bool is_partial = false;
    struct indexing steps = {0};

    pl_origin_inputs(analysis->dataflow, index);
    for (uint32_t i = 0; i < join->input_count; i++) {
        struct join_input way = pl_origin_inputs(analysis->dataflow, index)[i];
        struct value input = way.value;

        if (input.origin == index) {
            steps = pl_indexing_by(steps, input.offset);
            continue;
        }
        if (input.origin == ORIGIN_NUMBER && !pl_is_absolute_address(analysis->image, input.offset))
            continue;

        struct referent one = input_pointee(analysis, join, way, depth + 1);
        /* The address of a member of something unknown need not be like the other inputs. */
        if (!one.type && input.offset > 0 &&
            origin_of(analysis->dataflow, input.origin)->kind == ORIGIN_LOAD && met.type &&
            type_is_aggregate(met.type))
            return (struct referent){.reason = PL_REASON_CONFLICT};
        if (!one.type || one.is_hint)
            is_partial |= !facts_of(analysis, input.origin)->is_busy;
        else if (!met.type)
            met = one;
        else if (!pl_meet(&met, &one))
            return (struct referent){.reason = PL_REASON_CONFLICT};
    }
    if (met.type && is_partial)
        forget_container(&met);
    met.indexing = pl_indexing_sum(met.indexing, steps);
    met.is_storage = false;
    return met;
}

static void gather_join(struct query *query, struct series address)
{
    struct type_analysis *analysis = query->analysis;
    struct origin_facts *join = facts_of(analysis, address.value.origin);
    struct series series = pl_origin_series(analysis->dataflow, address.value.origin);

    /* Pointers to different variables have one origin too, but they are no series. */
    if (series.value.origin &&
        (series.value.origin >= FIXED_ORIGINS || series.is_stepped || !series.indexing.stride)) {
        gather(query, (struct series){value_plus(series.value, address.value.offset),
                                      pl_indexing_sum(series.indexing, address.indexing),
                                      !address.indexing.stride || address.is_stepped});
        if (!origin_of(analysis->dataflow, address.value.origin)->is_series_far ||
            series.value.origin < FIXED_ORIGINS)
            return;
    }
    if (join->round != analysis->round && query->depth < MAX_JOIN_DEPTH) {
        join->round = analysis->round;
        join->is_busy = true;
        join->definition = meet_inputs(analysis, address.value.origin, query->depth);
        join->is_busy = false;
        join->version++;
    }
    query->reason = query->reason ?: join->definition.reason;
}

static void gather(struct query *query, struct series address)
{
    const struct origin *origin = origin_of(query->analysis->dataflow, address.value.origin);

    if (query->steps++ >= MAX_GATHER_STEPS)
        return;
    gather_claims(query, address);
    if (origin->kind < FIXED_ORIGINS || origin->kind == ORIGIN_IMPORT) {
        struct referent variable =
            pl_find_storage(query->analysis, address, query->size, query->at);
        if (variable.type)
            add_candidate(query->found, &variable);
        query->reason = query->reason ?: variable.reason;
    } else if (origin->kind == ORIGIN_SUM) {
        gather_sum(query, address, origin);
    } else if (origin->kind >= ORIGIN_CHOICE) {
        gather_join(query, address);
    } else if (origin->keeps_pointer) {
        address.value =
            (struct value){(uint64_t)(origin->a.offset & origin->b.offset) + address.value.offset,
                           origin->a.origin};
        gather(query, address);
    }
    if (facts_of(query->analysis, address.value.origin)->definition.type) {
        struct referent candidate = facts_of(query->analysis, address.value.origin)->definition;
        candidate.offset += (uint64_t)address.value.offset;
        candidate.indexing = pl_indexing_sum(candidate.indexing, address.indexing);
        candidate.strength = STRENGTH_DEFINED;
        add_candidate(query->found, &candidate);
    }
}

static bool has_pointer_in_scope(const struct query *query, const struct pl_type *type)
{
    struct dataflow *dataflow = query->analysis->dataflow;
    g_autoptr(GPtrArray) pointers = g_ptr_array_new();

    pl_pointers_in_scope(&dataflow->variables, instruction_address(dataflow, query->at), pointers);
    for (unsigned i = 0; i < pointers->len; i++)
        if (pl_type_same(((const struct scoped_pointer *)pointers->pdata[i])->pointee, type))
            return true;
    return false;
}

/* A list of locations may run on past the scope of its variable, into another arm of a switch. */
static bool is_doubtful(const struct referent *candidate, unsigned size)
{
    return candidate->strength == STRENGTH_ELSEWHERE ||
           (candidate->strength == STRENGTH_LIVE && size &&
            !pl_type_has_leaf(candidate->type, candidate->offset, size));
}

/*
 * What holds on some other path must at least contain the struct that is known to be here. Even so,
 * a cast from a common header may depend on a tag, and is left to the search for containers.
 */
static void reject_unrelated(const struct query *query)
{
    struct candidates *found = query->found;
    const struct referent *known = pl_nearest_miss(found);

    if (!known || known->strength == STRENGTH_ELSEWHERE || known->reason != PL_REASON_BEYOND_TYPE ||
        !type_is_aggregate(known->type))
        return;
    for (unsigned i = 0; i < found->count; i++) {
        struct referent *other = &found->items[i];
        int64_t start = (uint64_t)other->offset - known->offset;

        if (other->reason || other->indexing.stride || pl_type_same(other->type, known->type) ||
            !is_doubtful(other, query->size))
            continue;

        bool is_around = pl_type_embeds(other->type, start, known->type);
        bool is_cast = is_around && !start && !other->is_hint && !pl_type_is_link(known->type);
        if ((!is_around && other->strength == STRENGTH_ELSEWHERE) ||
            (is_cast && !has_pointer_in_scope(query, other->type)))
            other->reason = PL_REASON_CONFLICT;
    }
}

static struct referent resolve(struct query *query, struct value address, unsigned size)
{
    struct candidates *found = query->found;

    found->count = 0;
    query->size = size;
    gather(query, (struct series){.value = address});
    /* In table(,%reg,8) the constant is the address. */
    if (!found->count && address.origin >= FIXED_ORIGINS &&
        pl_is_absolute_address(query->analysis->image, address.offset))
        gather_indexed(query, (struct series){.value = address}, ORIGIN_NUMBER, address.origin, 1);
    pl_compare_neighbours(query->analysis, address.origin, size, found);
    for (unsigned i = 0; i < found->count; i++)
        pl_fit_candidate(&found->items[i], size);
    reject_unrelated(query);

    struct referent best = pl_choose(found, size);
    if (best.reason == PL_REASON_NO_VARIABLE && query->reason)
        best.reason = query->reason;
    return best;
}

struct referent pl_resolve_access(struct type_analysis *analysis, const struct effect *effect,
                                  struct candidates *considered)
{
    struct candidates found;
    struct query query = {
        .analysis = analysis, .at = effect->instruction, .found = considered ?: &found};

    return resolve(&query, effect->address, effect->op->memory.size);
}

struct referent pl_resolve_value(struct type_analysis *analysis, struct value value, uint32_t at,
                                 unsigned size, struct candidates *considered)
{
    struct candidates found;
    struct query query = {.analysis = analysis, .at = at, .found = considered ?: &found};

    return resolve(&query, value, size);
}

struct referent pl_resolve_input(struct type_analysis *analysis, uint32_t join, uint32_t input,
                                 int64_t offset, unsigned size)
{
    struct join_input way = pl_origin_inputs(analysis->dataflow, join)[input];

    return pl_resolve_value(analysis, value_plus(way.value, offset), way.instruction, size, NULL);
}

const struct pl_type *pl_resolve_function(struct type_analysis *analysis, const struct effect *call)
{
    struct candidates found;
    struct query query = {.analysis = analysis, .at = call->instruction, .found = &found};

    found.count = 0;
    gather(&query, (struct series){.value = call->address});
    for (unsigned i = 0; i < found.count; i++)
        if (found.items[i].type->kind == PL_TYPE_FUNCTION &&
            found.items[i].strength > STRENGTH_ELSEWHERE)
            return found.items[i].type;
    return NULL;
}

struct referent pl_agreed_claim(struct type_analysis *analysis, uint32_t origin)
{
    struct candidates found;
    struct query query = {.analysis = analysis,
                          .at = origin_of(analysis->dataflow, origin)->instruction,
                          .found = &found};

    found.count = 0;
    gather_claims(&query, (struct series){.value = {0, origin}});
    for (unsigned i = 0; i < found.count; i++)
        pl_fit_candidate(&found.items[i], 0);
    return pl_choose(&found, 0);
}
