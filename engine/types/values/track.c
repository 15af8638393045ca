/*
 * Runs a function's values to a fixed point.
 *
 * Each pass goes through the blocks in order and starts afresh. It assumes that a place keeps its
 * value round a loop until an earlier pass has shown otherwise, so passes only ever add joins.
 */
#include "engine/types/values/state.h"

enum {
    MAX_PASSES = 32, /* then every place is taken to change in every loop */
    MAX_EXIT_VALUES = 1 << 23,
    MAX_LIVE_LOCATIONS = 1 << 28, /* summed over the instructions */
};

/* A block that an edge leads back to. */
struct loop {
    bool varies[MAX_PLACES];
    struct value *entry;
};

struct bound_location {
    struct value value; /* that it was last seen to hold */
    uint64_t end;
};

struct value_tracker {
    struct value_state state;
    struct dataflow *dataflow;
    struct loop **loops; /* NULL for other blocks */
    bool has_loops;
    bool binds;              /* in this pass, which may be the last */
    struct intervals scopes; /* of the locations */
    struct bound_location *bound;
    GArray *lives; /* the locations that hold at the instruction lives_at */
    uint32_t lives_at;
    uint64_t live_count;
};

static bool leads_back(const struct dataflow *dataflow, const struct flow_edge *edge)
{
    return edge_counts(&dataflow->order, edge) &&
           dataflow->order.ranks[edge->from] >= dataflow->order.ranks[edge->to];
}

/* Padding between a jump and the next block, which does nothing and leads nowhere new. */
static bool is_padding(const struct dataflow *dataflow, uint32_t index)
{
    const struct flow_block *block = &dataflow->graph->blocks[index];

    for (uint32_t i = 0; i < block->count; i++)
        if (dataflow->graph->instructions[block->first + i].op_count)
            return false;
    for (uint32_t i = 0; i < block->successor_count; i++)
        if (edge_counts(&dataflow->order, &block->successors[i]))
            return false;
    return true;
}

static void start_state(struct value_state *state, uint32_t block)
{
    struct dataflow *dataflow = state->dataflow;
    const struct pl_arch *arch = dataflow->arch;
    const struct runtime *runtime = state->runtime;
    bool is_entry = block == dataflow->graph->entry_block;

    memset(state->places, 0, dataflow->place_count * sizeof(struct value));
    if (!is_entry && is_padding(dataflow, block))
        return;
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        if (arch->registers[reg].role == PL_ROLE_THREAD) {
            state->places[reg].origin = reg == arch->thread.pointer ? ORIGIN_THREAD : ORIGIN_CPU;
        } else if (is_entry) {
            state->places[reg] = pl_value_new(dataflow, ORIGIN_ENTRY, state->at);
            origin_of(dataflow, state->places[reg].origin)->place = reg;
        }
    }
    /* The caller's frame holds arguments, which may be described long before they are loaded. */
    for (unsigned place = arch->register_count; is_entry && place < dataflow->place_count; place++)
        if (state->slots[place - arch->register_count].offset >= 0) {
            state->places[place] = pl_value_new(dataflow, ORIGIN_STACKED, state->at);
            origin_of(dataflow, state->places[place].origin)->factor =
                state->slots[place - arch->register_count].offset;
        }
    if (runtime->global_pointer)
        state->places[runtime->global_pointer] =
            (struct value){runtime->global_pointer_value, ORIGIN_IMAGE};
    /* Without a symbol, what looks like an entry may be that of a cold part. */
    state->places[arch->sp] = (struct value){is_entry ? 0 : 4 * DETACHED_STACK, ORIGIN_FRAME};
    if (!is_entry || !dataflow->graph->function.symbol)
        pl_state_find_frame(state, instruction_address(dataflow, state->at));
}

/* A register that is lost on one way in is lost. A slot that is unset on one was not yet in use. */
static void merge(struct value_state *state, const struct value *other, bool *differs)
{
    unsigned registers = state->dataflow->arch->register_count;

    for (unsigned i = 0; i < state->dataflow->place_count; i++) {
        struct value *place = &state->places[i];

        if (value_equal(*place, other[i]))
            continue;
        if (place->origin && other[i].origin)
            differs[i] = true;
        else if (i < registers || !place->origin)
            *place = i < registers ? (struct value){0, ORIGIN_NOTHING} : other[i];
    }
}

static void enter_block(struct value_tracker *tracker, uint32_t index)
{
    struct dataflow *dataflow = tracker->dataflow;
    struct value_state *state = &tracker->state;
    const struct flow_block *block = &dataflow->graph->blocks[index];
    struct loop *loop = tracker->loops[index];
    size_t size = dataflow->place_count * sizeof(struct value);
    bool is_root = dataflow->order.roots[index] == index, differs[MAX_PLACES] = {false};
    unsigned ways = 0;

    state->at = block->first;
    state->guarded = 0;
    if (is_root)
        start_state(state, index);
    for (uint32_t i = 0; !is_root && i < block->predecessor_count; i++) {
        const struct flow_edge *edge = &block->predecessors[i];

        if (!edge_counts(&dataflow->order, edge) || leads_back(dataflow, edge))
            continue;
        if (ways++)
            merge(state, held_along(dataflow, edge), differs);
        else
            memcpy(state->places, held_along(dataflow, edge), size);
    }
    for (unsigned i = 1; (loop || ways > 1) && i < dataflow->place_count; i++) {
        struct value before = state->places[i];

        if (!(differs[i] || (loop && loop->varies[i])) || i == dataflow->arch->sp ||
            (i < dataflow->arch->register_count && !before.origin))
            continue;
        state->places[i] = pl_value_new(dataflow, ORIGIN_JOIN, block->first);
        struct origin *join = origin_of(dataflow, state->places[i].origin);
        join->place = i;
        if (is_root)
            join->a = before;
    }
    if (loop)
        memcpy(loop->entry = g_realloc(loop->entry, size), state->places, size);
}

static void leave_block(const struct value_state *state, uint32_t index)
{
    const struct dataflow *dataflow = state->dataflow;
    size_t size = dataflow->place_count * sizeof(struct value);
    uint32_t branch_row = dataflow->branch_rows[index];
    struct value *exit = memcpy(exit_row(dataflow, index), state->places, size);

    if (branch_row == index)
        return;

    const struct pl_op *branch = flow_transfer(&dataflow->graph->instructions[state->at - 1]);
    pl_state_assume(state, branch, false, exit);
    pl_state_assume(state, branch, true,
                    memcpy(exit_row(dataflow, branch_row), state->places, size));
}

static bool find_varying(struct value_tracker *tracker, uint32_t index)
{
    const struct dataflow *dataflow = tracker->dataflow;
    const struct flow_block *block = &dataflow->graph->blocks[index];
    struct loop *loop = tracker->loops[index];
    bool found = false;

    for (uint32_t i = 0; loop && i < block->predecessor_count; i++) {
        const struct value *exit = held_along(dataflow, &block->predecessors[i]);

        if (!leads_back(dataflow, &block->predecessors[i]))
            continue;
        for (unsigned j = 1; j < dataflow->place_count; j++) {
            if (loop->varies[j] || value_equal(loop->entry[j], exit[j]))
                continue;
            loop->varies[j] = true;
            found |= loop->entry[j].origin || j >= dataflow->arch->register_count;
        }
    }
    return found;
}

static struct value location_base(struct value_state *state, const struct location *location)
{
    const struct dataflow *dataflow = state->dataflow;

    if (location->base == BASE_REGISTER)
        return pl_state_read(state, location->reg);
    if (location->base == BASE_IMAGE)
        return (struct value){0, ORIGIN_IMAGE};
    if (location->base == BASE_FRAME)
        return (struct value){dataflow->frame_base, dataflow->has_frame_base ? ORIGIN_FRAME : 0};
    for (uint32_t i = FIXED_ORIGINS; i < dataflow->origins->len && i < FIXED_ORIGINS + PL_MAX_REGS;
         i++)
        if (origin_of(dataflow, i)->kind == ORIGIN_ENTRY &&
            origin_of(dataflow, i)->place == location->reg)
            return (struct value){0, i};
    return (struct value){0, ORIGIN_NOTHING};
}

static void find_lives(struct value_tracker *tracker)
{
    uint32_t at = tracker->state.at, *lives = (uint32_t *)tracker->lives->data, count = 0;
    uint64_t address = instruction_address(tracker->dataflow, at);

    if (at && tracker->lives_at == at - 1) {
        for (unsigned i = 0; i < tracker->lives->len; i++)
            if (address < tracker->bound[lives[i]].end)
                lives[count++] = lives[i];
        tracker->lives->len = count;
        pl_intervals_find_started(&tracker->scopes, instruction_address(tracker->dataflow, at - 1),
                                  address, tracker->lives);
    } else {
        pl_intervals_find(&tracker->scopes, 0, address, tracker->lives);
    }
    tracker->lives_at = at;
}

/* A compiler that takes a call and the instruction after it for one says that an argument is still
 * in its register there, although the result has replaced it. */
static bool outlives_call(const struct value_state *state, const struct location *location,
                          struct value value)
{
    const struct origin *origin = origin_of(state->dataflow, value.origin);
    const struct flow_instruction *here = &state->dataflow->graph->instructions[state->at];

    return origin->kind == ORIGIN_RESULT && origin->instruction + 1 == state->at &&
           location->start <= here[-1].address && location->end <= here->address + here->size;
}

static void bind_variables(struct value_tracker *tracker)
{
    struct dataflow *dataflow = tracker->dataflow;

    if (tracker->live_count > MAX_LIVE_LOCATIONS)
        return;
    find_lives(tracker);
    tracker->live_count += tracker->lives->len;
    for (unsigned i = 0; i < tracker->lives->len; i++) {
        uint32_t number = g_array_index(tracker->lives, uint32_t, i);
        const struct location *location =
            &g_array_index(dataflow->variables.locations, struct location, number);
        struct value value = value_plus(location_base(&tracker->state, location), location->offset);
        value.offset = pl_cut_signed(value.offset, dataflow->arch->word_size);
        if (value_equal(value, tracker->bound[number].value) ||
            outlives_call(&tracker->state, location, value))
            continue;
        struct binding binding = {location, tracker->state.at, value, {0, ORIGIN_NOTHING}};
        if (location->is_listed)
            binding.word = pl_state_slot(&tracker->state, value);
        g_array_append_val(dataflow->bindings, binding);
        tracker->bound[number].value = value;
    }
}

/* Returns whether it found a place that changes in a loop. */
static bool run_pass(struct value_tracker *tracker)
{
    struct dataflow *dataflow = tracker->dataflow;
    struct value_state *state = &tracker->state;
    const struct flow_graph *graph = dataflow->graph;
    bool changed = false;

    dataflow->origins->len = dataflow->effects->len = dataflow->values->len = 0;
    dataflow->bindings->len = tracker->live_count = 0;
    for (unsigned i = 0; i < dataflow->variables.locations->len; i++)
        tracker->bound[i].value = (struct value){0, ORIGIN_NOTHING};
    for (int kind = 0; kind < FIXED_ORIGINS; kind++)
        pl_value_new(dataflow, kind, 0);
    g_hash_table_remove_all(state->frame_bases);
    for (uint32_t rank = 0; rank < graph->block_count; rank++) {
        uint32_t index = dataflow->order.blocks[rank];
        const struct flow_block *block = &graph->blocks[index];

        enter_block(tracker, index);
        for (; state->at < block->first + block->count; state->at++) {
            if (tracker->binds)
                bind_variables(tracker);
            pl_state_run(state);
        }
        leave_block(state, index);
    }
    for (uint32_t i = 0; i < graph->block_count; i++)
        changed |= find_varying(tracker, i);
    return changed;
}

static void settle_frame_base(struct value_tracker *tracker)
{
    struct dataflow *dataflow = tracker->dataflow;
    GHashTableIter iterator;
    void *offset, *uses;
    size_t most = 0;

    dataflow->frame_base = frame_address_offset(dataflow->arch) + dataflow->variables.frame_offset;
    g_hash_table_iter_init(&iterator, tracker->state.frame_bases);
    while (g_hash_table_iter_next(&iterator, &offset, &uses)) {
        /* Registers may be saved and restored while the stack pointer is still as on entry. */
        size_t count = offset ? 1 + GPOINTER_TO_SIZE(uses) : 1;
        if (count > most || (count == most && (intptr_t)offset < dataflow->frame_base)) {
            most = count;
            dataflow->frame_base = (intptr_t)offset;
        }
    }
    dataflow->has_frame_base =
        dataflow->variables.has_frame_base && (most || !dataflow->variables.frame_register);
}

static bool mark_escaping(struct value_state *state, int64_t start, int64_t size)
{
    bool changed = false;

    if (!g_hash_table_contains(state->escaped, GSIZE_TO_POINTER(start)))
        return false;
    for (unsigned i = 0; i < state->slot_count; i++) {
        struct frame_word *slot = &state->slots[i];
        if (!slot->escapes && (uint64_t)slot->offset - start < (uint64_t)size)
            changed = slot->escapes = true;
    }
    return changed;
}

/* Takes up the slots and escapes that a pass found. Returns whether there were any. */
static bool update_slots(struct value_tracker *tracker)
{
    struct dataflow *dataflow = tracker->dataflow;
    struct value_state *state = &tracker->state;
    const GArray *locations = dataflow->variables.locations;
    unsigned count = dataflow->arch->register_count + state->slot_count;
    bool changed = count != dataflow->place_count;

    if (changed) {
        dataflow->place_count = count;
        g_free(dataflow->exits);
        dataflow->exits = g_new(struct value, (size_t)count * dataflow->row_count);
    }
    for (unsigned i = 0; i < state->slot_count; i++)
        changed |= mark_escaping(state, state->slots[i].offset, 1);
    for (unsigned i = 0; dataflow->has_frame_base && i < locations->len; i++) {
        const struct location *location = &g_array_index(locations, struct location, i);
        if (location->base == BASE_FRAME && location->is_variable && !location->is_indirect)
            changed |= mark_escaping(state, dataflow->frame_base + (uint64_t)location->offset,
                                     location->size);
    }
    return changed;
}

/* The address of the first instruction from address on; UINT64_MAX if there is none. */
static uint64_t next_instruction(const struct flow_graph *graph, uint64_t address)
{
    uint32_t low = 0, high = graph->instruction_count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (graph->instructions[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < graph->instruction_count ? graph->instructions[low].address : UINT64_MAX;
}

static void index_locations(struct value_tracker *tracker)
{
    const GArray *locations = tracker->dataflow->variables.locations;

    tracker->lives = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    tracker->bound = g_new(struct bound_location, locations->len);
    tracker->lives_at = UINT32_MAX;
    for (uint32_t i = 0; i < locations->len; i++) {
        const struct location *location = &g_array_index(locations, struct location, i);
        uint64_t end = MAX(location->end, location->start + 1);

        /* One that does not depend on a register says the same everywhere. */
        if (location->base == BASE_FRAME || location->base == BASE_IMAGE)
            end = MIN(end - 1, next_instruction(tracker->dataflow->graph, location->start)) + 1;
        pl_intervals_add(&tracker->scopes, 0, location->start, end, i);
        tracker->bound[i].end = end;
    }
}

static void find_loops(struct value_tracker *tracker)
{
    const struct flow_graph *graph = tracker->dataflow->graph;

    tracker->loops = g_new0(struct loop *, graph->block_count);
    for (uint32_t i = 0; i < graph->block_count; i++)
        for (uint32_t j = 0; j < graph->blocks[i].predecessor_count && !tracker->loops[i]; j++)
            if (leads_back(tracker->dataflow, &graph->blocks[i].predecessors[j])) {
                tracker->loops[i] = g_new0(struct loop, 1);
                tracker->has_loops = true;
            }
}

/* The first pass finds the slots, and the second which of them change in loops. The next is mostly
 * the last, so it binds the variables in that hope, and no pass is spent only on making sure. */
static void run_to_fixed_point(struct value_tracker *tracker)
{
    const struct dataflow *dataflow = tracker->dataflow;
    bool changed = true;

    update_slots(tracker);
    for (unsigned pass = 0; pass < MAX_PASSES; pass++) {
        int64_t frame_base = dataflow->frame_base;

        tracker->binds = !changed || pass == 1U + tracker->has_loops;
        if (!changed) {
            run_pass(tracker);
            return;
        }
        changed = run_pass(tracker);
        settle_frame_base(tracker);
        changed |= update_slots(tracker);
        if (!changed && tracker->binds && frame_base == dataflow->frame_base)
            return;
    }
    for (uint32_t i = 0; i < dataflow->graph->block_count; i++)
        if (tracker->loops[i])
            memset(tracker->loops[i]->varies, true, sizeof(tracker->loops[i]->varies));
    tracker->binds = true;
    run_pass(tracker);
}

static void tracker_free(struct value_tracker *tracker)
{
    for (uint32_t i = 0; i < tracker->dataflow->graph->block_count; i++) {
        if (tracker->loops[i])
            g_free(tracker->loops[i]->entry);
        g_free(tracker->loops[i]);
    }
    g_free(tracker->loops);
    g_array_unref(tracker->lives);
    pl_intervals_clear(&tracker->scopes);
    g_free(tracker->bound);
    g_hash_table_unref(tracker->state.slot_numbers);
    g_hash_table_unref(tracker->state.escaped);
    g_hash_table_unref(tracker->state.frame_bases);
    g_free(tracker);
}

static bool branches_on_guard(const struct flow_graph *graph, const struct flow_block *block)
{
    const struct flow_instruction *first = &graph->instructions[block->first];
    const struct flow_instruction *last = first + block->count - 1;
    const struct pl_op *branch = flow_transfer(last);

    if (!branch || branch->kind != PL_OP_BRANCH || branch->condition == PL_ALWAYS)
        return false;
    for (const struct flow_instruction *each = first; each < last; each++)
        if (each->op_count && each->ops[each->op_count - 1].condition != PL_ALWAYS)
            return true;
    return false;
}

static void assign_rows(struct dataflow *dataflow)
{
    const struct flow_graph *graph = dataflow->graph;

    dataflow->branch_rows = g_new(uint32_t, graph->block_count);
    dataflow->row_count = graph->block_count;
    for (uint32_t i = 0; i < graph->block_count; i++)
        dataflow->branch_rows[i] =
            branches_on_guard(graph, &graph->blocks[i]) ? dataflow->row_count++ : i;
}

bool pl_track_values(struct dataflow *dataflow)
{
    assign_rows(dataflow);

    unsigned room = MAX_EXIT_VALUES / dataflow->row_count;
    if (room < dataflow->arch->register_count)
        return false;

    struct value_tracker *tracker = g_new0(struct value_tracker, 1);
    struct value_state *state = &tracker->state;
    tracker->dataflow = state->dataflow = dataflow;
    state->runtime = pl_runtime(dataflow->image);
    state->slot_limit = MIN(room - dataflow->arch->register_count, MAX_SLOTS);
    state->slot_numbers = g_hash_table_new(NULL, NULL);
    state->escaped = g_hash_table_new(NULL, NULL);
    state->frame_bases = g_hash_table_new(NULL, NULL);
    find_loops(tracker);
    index_locations(tracker);
    run_to_fixed_point(tracker);

    bool is_whole = tracker->live_count <= MAX_LIVE_LOCATIONS;
    tracker_free(tracker);
    return is_whole;
}
