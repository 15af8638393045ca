#include "engine/types/inference/answers.h"

#include "engine/base/sorted.h"
#include "engine/types/inference/bytes.h"
#include "engine/types/inference/container.h"
#include "engine/types/inference/headers.h"
#include "engine/types/inference/members.h"
#include "engine/types/model/layout.h"
#include "engine/types/values/series.h"

enum {
    MAX_MEMBERS = 32 /* that are listed for one load or store */
};

static const struct pl_type stack_operation = {
    .kind = PL_TYPE_PSEUDO, .name = "(stack operation)", .layout = &stack_operation};
static const struct pl_type stack_canary = {
    .kind = PL_TYPE_PSEUDO, .name = "(stack canary)", .layout = &stack_canary};

/* A push, a pop, or the word that a call or a return passes on the stack. */
static bool moves_stack(const struct pl_arch *arch, const struct flow_instruction *instruction,
                        const struct pl_op *access)
{
    bool moves = false;

    for (unsigned i = 0; i < instruction->op_count; i++) {
        const struct pl_op *op = &instruction->ops[i];
        moves |= op->dst == arch->sp;
        /* In push 8(%esp), the load is of a variable. */
        if (op->kind == PL_OP_STORE && access->kind == PL_OP_LOAD)
            return false;
    }
    return moves;
}

static bool keeps_callers_register(const struct type_analysis *analysis,
                                   const struct effect *effect)
{
    const struct origin *origin = origin_of(analysis->dataflow, effect->value.origin);

    return origin->kind == ORIGIN_ENTRY &&
           (origin->place == analysis->arch->link ||
            analysis->arch->registers[origin->place].role == PL_ROLE_PRESERVED);
}

static bool is_on_stack(const struct type_analysis *analysis, const struct effect *effect)
{
    return effect->address.origin == ORIGIN_FRAME || effect->op->memory.base == analysis->arch->sp;
}

static struct referent pseudo(const struct pl_type *type)
{
    return (struct referent){.type = type, .source = PL_SOURCE_CODE};
}

static bool is_loaded_link(const struct type_analysis *analysis, struct value value)
{
    const struct pl_type *type = facts_of(analysis, value.origin)->definition.type;

    return !value.offset && origin_of(analysis->dataflow, value.origin)->kind == ORIGIN_LOAD &&
           type && pl_type_is_link(type);
}

/* Whether a value is what some node's link held. */
static bool follows_link(const struct type_analysis *analysis, struct value value)
{
    const struct origin *join = origin_of(analysis->dataflow, value.origin);
    const struct join_input *inputs =
        join->kind == ORIGIN_JOIN ? pl_origin_inputs(analysis->dataflow, value.origin) : NULL;

    for (uint32_t i = 0; inputs && i < join->input_count; i++)
        if (is_loaded_link(analysis, value_plus(inputs[i].value, value.offset)))
            return true;
    return is_loaded_link(analysis, value);
}

/* A loop that fetches the next node before it compares this one with the head of a circular list
 * also fetches it from the head, which is in no element. */
static void allow_for_head(const struct type_analysis *analysis, const struct effect *effect,
                           struct referent *referent)
{
    const struct origin *node = origin_of(analysis->dataflow, effect->address.origin);
    int64_t within = (uint64_t)effect->address.offset - node->compared;
    struct leaf leaf;

    if (!node->comparison || effect->op->kind != PL_OP_LOAD || referent->is_choice || within < 0 ||
        !pl_runs_before(analysis, effect->instruction, node->comparison - 1) ||
        !follows_link(analysis, (struct value){node->compared, effect->address.origin}))
        return;
    pl_type_leaf(referent->type, referent->offset, effect->op->memory.size, &leaf);
    if (leaf.parent && within < leaf.parent->size && pl_type_is_link(leaf.parent) &&
        pl_type_embeds(referent->type, referent->offset - within, leaf.parent)) {
        referent->type = leaf.parent;
        referent->offset = within;
    }
}

struct referent pl_answer_access(struct type_analysis *analysis, const struct effect *effect,
                                 struct candidates *considered)
{
    bool on_stack = is_on_stack(analysis, effect);

    considered->count = 0;
    if (on_stack && moves_stack(analysis->arch, &analysis->graph->instructions[effect->instruction],
                                effect->op))
        return pseudo(&stack_operation);
    if (effect->value.origin == ORIGIN_CANARY)
        return pseudo(&stack_canary);

    struct referent referent = pl_resolve_access(analysis, effect, considered);
    if (on_stack && keeps_callers_register(analysis, effect) &&
        (!referent.type || !facts_of(analysis, effect->value.origin)->claims))
        return pseudo(&stack_operation);
    if (referent.reason == PL_REASON_BEYOND_TYPE) {
        struct candidates containers = *considered;

        pl_find_containers(analysis, effect, &containers);
        if (containers.count > 1) {
            *considered = containers;
            referent.reason = PL_REASON_SEVERAL_CONTAINERS;
        } else {
            pl_find_header(analysis, effect, considered, &referent);
        }
    }
    if (referent.type && effect->op->kind == PL_OP_LOAD &&
        pl_is_byte_of_anything(analysis, effect->address, effect->instruction, &referent))
        referent = (struct referent){.reason = PL_REASON_VOID_POINTER};
    if (referent.type)
        allow_for_head(analysis, effect, &referent);

    struct offsets offsets;
    if (referent.type && !pl_possible_offsets(&referent, effect->op->memory.size, &offsets))
        referent = (struct referent){.reason = PL_REASON_VARIABLE_OFFSET};
    if (referent.type && pl_type_is_cyclic(referent.type))
        return (struct referent){.reason = PL_REASON_CYCLIC_TYPE};
    if (!referent.type && !analysis->dataflow->function)
        referent.reason = PL_REASON_NO_DEBUG_INFO;
    return referent;
}

bool pl_answer_alone(const struct pl_arch *arch, const struct flow_instruction *instruction,
                     struct pl_access *access)
{
    *access = (struct pl_access){.reason = PL_REASON_NO_MEMORY_OPERAND};
    for (unsigned i = 0; i < instruction->op_count; i++) {
        const struct pl_op *op = &instruction->ops[i];

        if (op->kind != PL_OP_LOAD && op->kind != PL_OP_STORE)
            continue;
        if (op->memory.base != arch->sp || !moves_stack(arch, instruction, op))
            return false;
        if (!access->type)
            *access = (struct pl_access){.type = &stack_operation,
                                         .size = op->memory.size,
                                         .source = PL_SOURCE_CODE,
                                         .loads = op->kind == PL_OP_LOAD,
                                         .stores = op->kind == PL_OP_STORE,
                                         .on_stack = true};
    }
    return true;
}

static bool same_or_none(const struct pl_type *a, const struct pl_type *b)
{
    return a && b ? pl_type_same(a, b) : a == b;
}

/* The two halves of a pair of vectors may meet in the middle of a word. */
static bool continues(const struct pl_access *old, const struct pl_access *access)
{
    return access->type && access->type->image && access->offset > old->offset &&
           access->offset - old->offset < old->size &&
           access->offset % pl_image_address_size(access->type->image);
}

/* An instruction that loads and stores one member has one access to it. */
static void add_access(GArray *accesses, const struct pl_access *access)
{
    for (unsigned i = 0; i < accesses->len; i++) {
        struct pl_access *old = &g_array_index(accesses, struct pl_access, i);

        if (same_or_none(old->type, access->type) &&
            ((old->member == access->member && old->offset == access->offset) ||
             continues(old, access)) &&
            old->reason == access->reason && old->on_stack == access->on_stack) {
            old->loads |= access->loads;
            old->stores |= access->stores;
            return;
        }
    }
    g_array_append_val(accesses, *access);
}

static void add_members(struct answers *answers, GArray *accesses, struct pl_access access,
                        const struct referent *referent, unsigned size)
{
    const char *last = NULL;
    struct offsets offsets;

    pl_possible_offsets(referent, size, &offsets);
    for (unsigned i = 0; i < MAX_MEMBERS; i++) {
        int64_t extent =
            pl_describe_member(&access, referent->type, &offsets, size, answers->owned);

        if (i == 0 || (access.member && access.member != last))
            add_access(accesses, &access);
        last = access.member;
        if (extent >= size)
            return;
        size -= extent;
        for (unsigned j = 0; j < offsets.count; j++)
            if (!pl_type_holds(referent->type, offsets.items[j] += extent))
                return;
    }
}

static void add_effect(struct answers *answers, struct type_analysis *analysis,
                       const struct effect *effect, GArray *accesses)
{
    struct candidates considered;
    struct referent referent = pl_answer_access(analysis, effect, &considered);
    unsigned size = effect->op->memory.size;
    struct pl_access access = {
        .size = size,
        .source = referent.source,
        .reason = referent.reason,
        .loads = effect->op->kind == PL_OP_LOAD,
        .stores = effect->op->kind == PL_OP_STORE,
        .on_stack = is_on_stack(analysis, effect) || referent.type == &stack_canary,
    };

    if (referent.type) {
        unsigned first = accesses->len;

        add_members(answers, accesses, access, &referent, size);
        if (accesses->len == first + 1)
            pl_describe_holders(&g_array_index(accesses, struct pl_access, first), analysis, effect,
                                answers->owned);
        return;
    }
    if (referent.reason == PL_REASON_SEVERAL_CONTAINERS) {
        struct pl_access *candidates = g_new(struct pl_access, considered.count);

        for (unsigned i = 0; i < considered.count; i++) {
            candidates[i] = (struct pl_access){
                .source = PL_SOURCE_CONTAINER, .loads = access.loads, .stores = access.stores};
            pl_describe_member(&candidates[i], considered.items[i].type,
                               &(struct offsets){1, {considered.items[i].offset}}, size,
                               answers->owned);
        }
        g_ptr_array_add(answers->owned, candidates);
        access.candidates = candidates;
        access.candidate_count = considered.count;
    }
    add_access(accesses, &access);
}

/* Loads come first, and the members of one type in order. */
static int compare_accesses(const void *left, const void *right)
{
    const struct pl_access *a = left, *b = right;

    if (a->loads != b->loads)
        return b->loads - a->loads;
    return same_or_none(a->type, b->type) ? (a->offset > b->offset) - (a->offset < b->offset) : 0;
}

static void answer_accesses(struct answers *answers, struct type_analysis *analysis)
{
    g_autoptr(GArray) accesses = g_array_new(FALSE, FALSE, sizeof(struct pl_access));
    const GArray *steps = analysis->dataflow->effects;

    for (unsigned i = 0; i < steps->len; i++) {
        const struct effect *effect = &g_array_index(steps, struct effect, i);
        struct instruction_answer *answer =
            &g_array_index(answers->instructions, struct instruction_answer, effect->instruction);

        /* Joins that depend on each other are worked out in the order in which they are met, which
         * must not depend on what is wanted. */
        if (effect_is_access(effect) && answer->is_wanted)
            add_effect(answers, analysis, effect, accesses);
        else if (effect_is_access(effect) &&
                 origin_of(analysis->dataflow, effect->address.origin)->kind >= ORIGIN_SCALED)
            pl_resolve_access(analysis, effect, NULL);
        if (!accesses->len || (i + 1 < steps->len && effect[1].instruction == effect->instruction))
            continue;
        g_array_sort(accesses, compare_accesses);

        struct pl_access *items = g_memdup2(accesses->data, accesses->len * sizeof(*items));
        g_ptr_array_add(answers->owned, items);
        answer->accesses = (struct pl_accesses){accesses->len, items};
        g_array_set_size(accesses, 0);
    }
}

static uint8_t previous_size(const struct flow_graph *graph, uint32_t index)
{
    const struct flow_instruction *instruction = &graph->instructions[index];
    const struct flow_block *block = &graph->blocks[instruction->block];

    if (index == 0 || instruction[-1].address + instruction[-1].size != instruction->address)
        return 0;
    if (index == block->first &&
        (instruction->block == graph->entry_block || block->predecessor_count != 1 ||
         block->predecessors->kind != EDGE_FALL_THROUGH))
        return 0;

    /* After a call, it was the callee's return that ran last. */
    const struct pl_op *transfer = flow_transfer(&instruction[-1]);
    return transfer && transfer->kind != PL_OP_BRANCH ? 0 : instruction[-1].size;
}

static void list_instructions(struct answers *answers, const struct flow_graph *graph,
                              bool are_wanted)
{
    uint32_t count = graph ? graph->instruction_count : 0;

    answers->instructions = g_array_new(FALSE, FALSE, sizeof(struct instruction_answer));
    g_array_set_size(answers->instructions, count);
    for (uint32_t i = 0; i < count; i++)
        g_array_index(answers->instructions, struct instruction_answer, i) =
            (struct instruction_answer){.address = graph->instructions[i].address,
                                        .size = graph->instructions[i].size,
                                        .previous_size = previous_size(graph, i),
                                        .is_wanted = are_wanted};
}

/* Takes over the graph. */
static void answer_wanted(struct answers *answers, struct pl_image *image,
                          const struct function *function, struct flow_graph *graph)
{
    struct type_analysis *analysis = pl_analysis_new(image, function, graph, 0, &answers->reason);

    if (analysis)
        answer_accesses(answers, analysis);
    else
        g_array_set_size(answers->instructions, 0);
    pl_analysis_free(analysis);
}

struct answers *pl_answers_new(struct pl_image *image, const struct function *function)
{
    struct answers *answers = g_new0(struct answers, 1);
    struct flow_graph *graph = pl_graph_new(image, function, GRAPH_WHOLE);

    answers->owned = g_ptr_array_new_with_free_func(g_free);
    list_instructions(answers, graph, true);
    answer_wanted(answers, image, function, graph);
    return answers;
}

struct instruction_answer *pl_answer_at(const struct answers *answers, uint64_t address)
{
    struct instruction_answer *answer = sorted_floor(answers->instructions, address);
    return answer && address - answer->address < answer->size ? answer : NULL;
}

#define NONE(name) [name] = {1, &(const struct pl_access){.reason = (name)}}

static const struct pl_accesses no_accesses[] = {
    NONE(PL_REASON_NO_IMAGE),  NONE(PL_REASON_NO_ARCHITECTURE),
    NONE(PL_REASON_NO_SYMBOL), NONE(PL_REASON_NO_INSTRUCTION),
    NONE(PL_REASON_TOO_LARGE), NONE(PL_REASON_NO_MEMORY_OPERAND),
    NONE(PL_REASON_NO_CODE),
};

const struct pl_accesses *pl_no_accesses(enum pl_type_reason reason)
{
    return &no_accesses[reason];
}

const struct pl_accesses *pl_answer_accesses(const struct answers *answers,
                                             const struct instruction_answer *answer)
{
    if (!answer)
        return &no_accesses[answers->reason ?: PL_REASON_NO_INSTRUCTION];
    return answer->accesses.count ? &answer->accesses : &no_accesses[PL_REASON_NO_MEMORY_OPERAND];
}

static struct instruction_answer *sampled_instruction(const struct answers *answers,
                                                      uint64_t address, bool skid)
{
    struct instruction_answer *answer = pl_answer_at(answers, address);
    return answer && skid && answer->previous_size ? answer - 1 : answer;
}

void pl_answer_samples(struct pl_image *image, struct sample_answer *samples, size_t count,
                       bool skid, GPtrArray *owned)
{
    struct answers answers = {.owned = owned};
    struct function function;
    struct pl_access alone;

    pl_function_at(image, samples->address, &function);

    struct flow_graph *graph = pl_graph_new(image, &function, GRAPH_WHOLE);
    bool needs_analysis = !graph;
    list_instructions(&answers, graph, false);
    for (size_t i = 0; graph && i < count; i++) {
        struct instruction_answer *answer = sampled_instruction(&answers, samples[i].address, skid);

        if (!answer)
            continue;
        answer->is_wanted = !pl_answer_alone(
            image->arch,
            &graph->instructions[answer - (struct instruction_answer *)answers.instructions->data],
            &alone);
        needs_analysis |= answer->is_wanted;
        if (!answer->is_wanted && alone.type) {
            g_ptr_array_add(owned, g_memdup2(&alone, sizeof(alone)));
            answer->accesses = (struct pl_accesses){1, owned->pdata[owned->len - 1]};
        }
    }
    if (needs_analysis)
        answer_wanted(&answers, image, &function, graph);
    else
        pl_graph_free(graph);
    for (size_t i = 0; i < count; i++)
        samples[i].accesses =
            *pl_answer_accesses(&answers, sampled_instruction(&answers, samples[i].address, skid));
    g_array_unref(answers.instructions);
}

void pl_answers_free(struct answers *answers)
{
    g_array_unref(answers->instructions);
    g_ptr_array_unref(answers->owned);
    g_free(answers);
}
