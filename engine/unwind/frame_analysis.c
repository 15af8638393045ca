#include "engine/unwind/frame_analysis.h"

struct frame_analysis {
    struct flow_graph *graph; /* NULL if the entry is not code */
    struct tracker **states;  /* at the start of each block; NULL for one that is not reached */
    size_t size;
};

struct solver {
    struct frame_analysis *analysis;
    /* What follows a call waits until all else is done, as the call may never come back. */
    GQueue sure, after_call;
    bool *queued;
};

static void run(struct tracker *state, const struct flow_instruction *instruction, bool taken)
{
    pl_tracker_run(state, instruction->address, instruction->ops, instruction->op_count, taken);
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

static void reach(struct solver *solver, uint32_t block, const struct tracker *state)
{
    struct tracker **known = &solver->analysis->states[block];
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
static bool frames_differ(const struct tracker *a, const struct tracker *b)
{
    pl_reg sp = a->arch->sp;

    return tracked_is_near(a->values[sp], sp) && tracked_is_near(b->values[sp], sp) &&
           a->values[sp].offsets[0] != b->values[sp].offsets[0];
}

static void leave(struct solver *solver, uint32_t index, bool is_deferred)
{
    const struct flow_graph *graph = solver->analysis->graph;
    const struct flow_block *block = &graph->blocks[index];
    const struct flow_instruction *last = &graph->instructions[block->first + block->count - 1];
    struct tracker state = *solver->analysis->states[index];

    for (uint32_t i = 0; i + 1 < block->count; i++)
        run(&state, &graph->instructions[block->first + i], false);
    for (const struct flow_edge *edge = block->successors;
         edge < block->successors + block->successor_count; edge++) {
        const struct tracker *known = solver->analysis->states[edge->to];
        struct tracker after = state;

        run(&after, last, edge->kind != EDGE_FALL_THROUGH || is_call(last));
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
    struct tracker start;

    if (!graph)
        return analysis;
    g_autofree bool *queued = g_new0(bool, graph->block_count);
    struct solver solver = {analysis, G_QUEUE_INIT, G_QUEUE_INIT, queued};
    analysis->states = g_new0(struct tracker *, graph->block_count);
    analysis->size =
        graph->instruction_count * (sizeof(struct flow_instruction) + 2 * sizeof(struct pl_op));
    pl_tracker_init(&start, image->arch);
    start.values[image->arch->sp].offsets[0] = -pushed;
    reach(&solver, graph->entry_block, &start);
    solve(&solver);
    return analysis;
}

void pl_frame_analysis_free(struct frame_analysis *analysis)
{
    for (uint32_t i = 0; analysis->graph && i < analysis->graph->block_count; i++)
        g_free(analysis->states[i]);
    g_free(analysis->states);
    g_clear_pointer(&analysis->graph, pl_graph_free);
    g_free(analysis);
}

size_t pl_frame_analysis_size(const struct frame_analysis *analysis)
{
    return analysis->size;
}

bool pl_frame_analysis_state(const struct frame_analysis *analysis, uint64_t address,
                             bool after_call, struct tracker *state)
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
        run(state, at, false);
    if (after_call)
        run(state, wanted, true);
    return true;
}

/* A register that still says where the stack pointer was at the entry. */
static pl_reg find_anchor(const struct tracker *state)
{
    const struct pl_arch *arch = state->arch;
    pl_reg best = PL_NO_REG;

    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        if (!tracked_is_near(state->values[reg], arch->sp))
            continue;
        if (reg == arch->sp)
            return reg;
        if (!best || reg == arch->fp ||
            (best != arch->fp && arch->registers[reg].role == PL_ROLE_PRESERVED))
            best = reg;
    }
    return best;
}

/* Gives target what saved held at the entry, unless it has that already. */
static bool recover(const struct tracker *state, pl_reg target, pl_reg saved, struct rule *rule)
{
    const struct tracked wanted = tracked_start(saved);
    pl_reg holder = tracked_equal(state->values[saved], wanted) ? saved : PL_NO_REG;

    for (unsigned i = 0; i < state->slot_count && !holder; i++) {
        const struct slot *slot = &state->slots[i];
        if (tracked_equal(slot->value, wanted) && tracked_is_near(slot->address, state->arch->sp)) {
            rule_add(rule, target, RECIPE_LOAD, FRAME_ADDRESS, slot->address.offsets[0]);
            return true;
        }
    }
    for (pl_reg reg = 1; reg < state->arch->register_count && !holder; reg++)
        if (tracked_equal(state->values[reg], wanted))
            holder = reg;
    if (holder && holder != target)
        rule_add(rule, target, RECIPE_SUM, holder, 0);
    return holder != PL_NO_REG;
}

bool pl_rule_from_state(const struct tracker *state, struct rule *rule)
{
    const struct pl_arch *arch = state->arch;
    pl_reg anchor = find_anchor(state);

    if (!anchor || state->values[anchor].offsets[0] == INT32_MIN ||
        (anchor == arch->sp && state->values[anchor].offsets[0] > 0))
        return false;
    *rule = (struct rule){
        .via = PL_VIA_CODE,
        .frame = {.kind = RECIPE_SUM, .base = anchor, .offset = -state->values[anchor].offsets[0]},
        .lost = register_bit(arch->link),
    };
    if (!arch->link)
        rule_add(rule, arch->pc, RECIPE_LOAD, FRAME_ADDRESS, 0);
    else if (!recover(state, arch->pc, arch->link, rule))
        return false;
    rule_add(rule, arch->sp, RECIPE_SUM, FRAME_ADDRESS, pushed_by_call(arch));
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        if (reg == arch->pc || reg == arch->sp ||
            tracked_equal(state->values[reg], tracked_start(reg)))
            continue;
        if (arch->registers[reg].role != PL_ROLE_PRESERVED || !recover(state, reg, reg, rule))
            rule->lost |= register_bit(reg);
    }
    return true;
}
