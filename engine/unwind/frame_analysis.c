#include "engine/unwind/frame_analysis.h"

#include "engine/unwind/cfi.h"
#include "engine/unwind/popping_calls.h"

struct frame_analysis {
    struct flow_graph *graph; /* NULL if the entry is not code */
    struct frame_tracker *
        *states;         /* at the start of each block; NULL for one that is not reached */
    GHashTable *popping; /* see pl_find_popping_calls() */
    size_t size;
};

struct solver {
    struct frame_analysis *analysis;
    /* What follows a call waits until all else is done, as the call may never come back. */
    GQueue sure, after_call;
    bool *queued;
};

static void run(const struct frame_analysis *analysis, struct frame_tracker *state,
                const struct flow_instruction *instruction, bool taken)
{
    pl_run_with_popping(state, instruction, taken, analysis->popping);
}

static bool is_call(const struct flow_instruction *instruction)
{
    const struct pl_op *transfer = flow_transfer(instruction);
    return transfer && transfer->kind == PL_OP_CALL;
}

/* Perhaps with padding after the call. */
static bool ends_in_call(const struct flow_graph *graph, const struct flow_block *block)
{
    const struct flow_instruction *first = &graph->instructions[block->first],
                                  *last = first + block->count - 1;

    while (last > first && !last->op_count)
        last--;
    return is_call(last);
}

static void reach(struct solver *solver, uint32_t block, const struct frame_tracker *state)
{
    struct frame_tracker **known = &solver->analysis->states[block];
    bool changed = !*known || pl_tracker_join(*known, state);

    if (!*known) {
        *known = g_memdup2(state, sizeof(*state));
        solver->analysis->size += sizeof(*state);
    }
    if (changed && !solver->queued[block]) {
        solver->queued[block] = true;
        g_queue_push_tail(&solver->sure, GUINT_TO_POINTER(block));
    }
}

/* No path has a frame where another has none. */
static bool frames_differ(const struct frame_tracker *a, const struct frame_tracker *b)
{
    pl_reg sp = a->arch->sp;

    return tracked_is_near(a->values[sp], sp) && tracked_is_near(b->values[sp], sp) &&
           a->values[sp].offsets[0] != b->values[sp].offsets[0];
}

/* The runtime drops the arguments that were pushed for the call, and the callee pops nothing. */
static void land(struct frame_tracker *state, const struct flow_instruction *call)
{
    struct tracked *sp = &state->values[state->arch->sp];
    struct frame_description description;
    struct rule rule;

    pl_tracker_enter_call(state, call->address, call->ops, call->op_count);
    if (!state->arch->link &&
        pl_image_frame_description(state->image, call->address, &description) &&
        pl_cfi_rule(state->arch, &description, call->address, &rule))
        sp->offsets[sp->loads] += rule.pushed_arguments;
}

static void leave(struct solver *solver, uint32_t index, bool is_deferred)
{
    const struct flow_graph *graph = solver->analysis->graph;
    const struct flow_block *block = &graph->blocks[index];
    const struct flow_instruction *last = &graph->instructions[block->first + block->count - 1];
    struct frame_tracker state = *solver->analysis->states[index];

    for (uint32_t i = 0; i + 1 < block->count; i++)
        run(solver->analysis, &state, &graph->instructions[block->first + i], false);
    for (const struct flow_edge *edge = block->successors;
         edge < block->successors + block->successor_count; edge++) {
        const struct frame_tracker *known = solver->analysis->states[edge->to];
        struct frame_tracker after = state;

        if (edge->kind == EDGE_LANDING_PAD)
            land(&after, last);
        else
            run(solver->analysis, &after, last, edge->kind != EDGE_FALL_THROUGH);
        if (!is_deferred || !known || !frames_differ(known, &after))
            reach(solver, edge->to, &after);
    }
}

static void solve(struct solver *solver)
{
    const struct flow_graph *graph = solver->analysis->graph;

    while (solver->sure.length || solver->after_call.length) {
        bool is_deferred = !solver->sure.length;
        uint32_t block =
            GPOINTER_TO_UINT(g_queue_pop_head(is_deferred ? &solver->after_call : &solver->sure));

        if (!is_deferred && ends_in_call(graph, &graph->blocks[block])) {
            g_queue_push_tail(&solver->after_call, GUINT_TO_POINTER(block));
            continue;
        }
        solver->queued[block] = false;
        leave(solver, block, is_deferred);
    }
}

struct frame_analysis *pl_frame_analysis_new(struct pl_image *image,
                                             const struct function *function, int32_t pushed)
{
    struct frame_analysis *analysis = g_new0(struct frame_analysis, 1);
    const struct flow_graph *graph = analysis->graph =
        pl_graph_new(image, function, GRAPH_REACHABLE);
    struct frame_tracker start;

    if (!graph)
        return analysis;
    g_autofree bool *queued = g_new0(bool, graph->block_count);
    struct solver solver = {analysis, G_QUEUE_INIT, G_QUEUE_INIT, queued};
    analysis->states = g_new0(struct frame_tracker *, graph->block_count);
    analysis->size =
        graph->instruction_count * (sizeof(struct flow_instruction) + 2 * sizeof(struct pl_op));
    pl_tracker_init(&start, image);
    start.values[image->arch->sp].offsets[0] = -pushed;
    analysis->popping = pl_find_popping_calls(graph, &start);
    reach(&solver, graph->entry_block, &start);
    solve(&solver);
    return analysis;
}

void pl_frame_analysis_free(struct frame_analysis *analysis)
{
    for (uint32_t i = 0; analysis->graph && i < analysis->graph->block_count; i++)
        g_free(analysis->states[i]);
    g_free(analysis->states);
    g_clear_pointer(&analysis->popping, g_hash_table_unref);
    g_clear_pointer(&analysis->graph, pl_graph_free);
    g_free(analysis);
}

size_t pl_frame_analysis_size(const struct frame_analysis *analysis)
{
    return analysis->size;
}

bool pl_frame_analysis_state(const struct frame_analysis *analysis, uint64_t address,
                             bool after_call, struct frame_tracker *state)
{
    const struct flow_graph *graph = analysis->graph;
    const struct flow_instruction *wanted = graph ? pl_graph_instruction_at(graph, address) : NULL;

    if (!wanted || !analysis->states[wanted->block] ||
        (after_call ? wanted->address + wanted->size != address + 1 : wanted->address != address))
        return false;
    *state = *analysis->states[wanted->block];
    for (const struct flow_instruction *at =
             &graph->instructions[graph->blocks[wanted->block].first];
         at < wanted; at++)
        run(analysis, state, at, false);
    if (after_call && is_call(wanted))
        pl_tracker_enter_call(state, wanted->address, wanted->ops, wanted->op_count);
    else if (after_call)
        run(analysis, state, wanted, true);
    return true;
}

/* Sets a recipe's base to the best register from which an address lies at a known offset. */
static bool find_base(const struct frame_tracker *state, struct tracked address,
                      struct recipe *recipe)
{
    const struct pl_arch *arch = state->arch;
    pl_reg best = PL_NO_REG;

    for (pl_reg reg = 1; reg < arch->register_count && best != arch->sp; reg++) {
        struct tracked value = state->values[reg];
        int32_t distance, vectors = value.loads ? 0 : address.vectors - value.vectors;
        if (value.loads != address.loads ||
            __builtin_sub_overflow(address.offsets[value.loads], value.offsets[value.loads],
                                   &distance))
            continue;
        value.offsets[value.loads] = address.offsets[value.loads];
        value.vectors = (int16_t)(value.vectors + vectors);
        /* Not every recording has the length of vectors. */
        if (tracked_equal(value, address) && (!best || !vectors || recipe->vectors) &&
            (!best || reg == arch->sp || reg == arch->fp ||
             (best != arch->fp && arch->registers[reg].role == PL_ROLE_PRESERVED))) {
            best = reg;
            recipe->offset = distance;
            recipe->vectors = vectors;
        }
    }
    recipe->base = best;
    return best;
}

/* The frame address is the stack pointer at the entry plus *bias. A function that has aligned its
 * stack may keep that only in a slot. */
static bool find_frame(const struct frame_tracker *state, struct recipe *frame, int32_t *bias)
{
    pl_reg sp = state->arch->sp;

    *bias = 0;
    *frame = (struct recipe){.kind = RECIPE_SUM};
    find_base(state, tracked_start(sp), frame);
    for (const struct stack_slot *slot = state->slots;
         slot < state->slots + state->slot_count && !frame->base; slot++)
        if (tracked_is_near(slot->value, sp) && slot->address.root == ROOT_OPAQUE &&
            ABS(slot->value.offsets[0]) < 4096) {
            frame->kind = RECIPE_LOAD;
            find_base(state, slot->address, frame);
            *bias = slot->value.offsets[0];
        }
    return frame->base;
}

static pl_reg find_holder(const struct frame_tracker *state, struct tracked wanted)
{
    for (pl_reg reg = 1; reg < state->arch->register_count; reg++)
        if (tracked_equal(state->values[reg], wanted))
            return reg;
    return PL_NO_REG;
}

/* Gives target what saved held at the entry, unless it has that already. */
static bool recover(const struct frame_tracker *state, pl_reg target, pl_reg saved, int32_t bias,
                    struct rule *rule)
{
    const struct tracked wanted = tracked_start(saved);
    pl_reg holder = tracked_equal(state->values[saved], wanted) ? saved : PL_NO_REG;

    for (const struct stack_slot *slot = state->slots;
         slot < state->slots + state->slot_count && !holder; slot++) {
        if (!tracked_equal(slot->value, wanted))
            continue;
        struct recipe recipe = {.target = target,
                                .kind = RECIPE_LOAD,
                                .base = FRAME_ADDRESS,
                                .offset = (int32_t)((int64_t)slot->address.offsets[0] - bias),
                                .vectors = slot->address.vectors};
        if (slot->address.root == ROOT_OPAQUE
                ? find_base(state, slot->address, &recipe)
                : slot->address.root == state->arch->sp && !slot->address.loads) {
            rule->recipes[rule->count++] = recipe;
            return true;
        }
    }
    holder = holder ?: find_holder(state, wanted);
    if (holder && holder != target)
        rule_add(rule, target, RECIPE_SUM, holder, 0);
    return holder != PL_NO_REG;
}

static bool has_popped_entry(const struct pl_arch *arch, const struct recipe *frame)
{
    return frame->kind == RECIPE_SUM && frame->base == arch->sp && frame->offset < 0 &&
           !frame->vectors;
}

/* vfork() pops its return address into a register, as the child would overwrite it. A profiling
 * hook may pop a word that its caller pushed. Anything else has left its frame for good. */
static bool recover_popped(const struct frame_tracker *state, struct rule *rule)
{
    const struct pl_arch *arch = state->arch;
    struct tracked pushed = {.root = arch->sp, .loads = 1};
    pl_reg holder = find_holder(state, arch->link ? tracked_start(arch->link) : pushed);

    rule_add(rule, arch->pc, RECIPE_SUM, holder, 0);
    return holder && holder != arch->link && rule->frame.offset == -arch->word_size;
}

static bool make_rule(const struct frame_tracker *state, bool may_lose_pc, struct rule *rule)
{
    const struct pl_arch *arch = state->arch;
    int32_t bias;

    *rule = (struct rule){.via = PL_VIA_CODE, .lost = register_bit(arch->link)};
    if (!find_frame(state, &rule->frame, &bias))
        return false;
    if (has_popped_entry(arch, &rule->frame)) {
        if (!recover_popped(state, rule))
            return false;
    } else if (!arch->link) {
        rule_add(rule, arch->pc, RECIPE_LOAD, FRAME_ADDRESS, -bias);
    } else if (!recover(state, arch->pc, arch->link, bias, rule)) {
        if (!may_lose_pc)
            return false;
        rule_add(rule, arch->pc, RECIPE_SUM, FRAME_ADDRESS, 0);
        rule->loses_pc = true;
    }
    rule_add(rule, arch->sp, RECIPE_SUM, FRAME_ADDRESS, pushed_by_call(arch) - bias);
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        if (reg == arch->pc || reg == arch->sp ||
            tracked_equal(state->values[reg], tracked_start(reg)))
            continue;
        if (!is_worth_recovering(arch, reg) || !recover(state, reg, reg, bias, rule))
            rule->lost |= register_bit(reg);
    }
    return true;
}

bool pl_rule_from_state(const struct frame_tracker *state, struct rule *rule)
{
    return make_rule(state, false, rule);
}

bool pl_rule_without_return(const struct frame_tracker *state, struct rule *rule)
{
    return make_rule(state, true, rule) && rule->loses_pc;
}
