/*
 * Runs a function's values to a fixed point.
 *
 * Each pass goes through the blocks in order and starts afresh. It assumes that a place keeps its
 * value round a loop until an earlier pass has shown otherwise, so passes only ever add joins.
 */
#include "engine/types/claims.h"
#include "engine/types/machine.h"

enum {
    MAX_PASSES = 32, /* then every place is taken to change in every loop */
    MAX_EXIT_VALUES = 1 << 23,
    MAX_LIVE_LOCATIONS = 1 << 22, /* summed over the blocks; more are ignored */
};

/* A block that an edge leads back to. */
struct loop {
    bool varies[MAX_PLACES];
    struct value *entry;
};

/* One of the locations that hold somewhere in a block. */
struct live {
    uint32_t location;
    uint32_t next; /* plus 1, or 0 */
};

struct tracker {
    struct machine machine;
    struct analysis *analysis;
    struct loop **loops; /* NULL for other blocks */
    /* Only for the last pass. */
    GArray *lives;
    uint32_t *first_live;
    struct value *claimed; /* what each location was last seen to hold */
};

static struct value *exit_of(const struct analysis *analysis, uint32_t block)
{
    return &analysis->exits[(size_t)block * analysis->place_count];
}

static bool leads_back(const struct analysis *analysis, const struct flow_edge *edge)
{
    return edge_counts(&analysis->order, edge) &&
           analysis->order.ranks[edge->from] >= analysis->order.ranks[edge->to];
}

static void start_machine(struct machine *machine, uint32_t block)
{
    struct analysis *analysis = machine->analysis;
    const struct pl_arch *arch = analysis->arch;
    const struct runtime *runtime = machine->runtime;
    bool is_entry = block == analysis->graph->entry_block;

    memset(machine->places, 0, analysis->place_count * sizeof(struct value));
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        if (arch->registers[reg].role == PL_ROLE_THREAD) {
            machine->places[reg].origin = reg == arch->thread.pointer ? ORIGIN_THREAD : ORIGIN_CPU;
        } else if (is_entry) {
            machine->places[reg] = pl_value_new(analysis, ORIGIN_ENTRY, machine->at);
            origin_of(analysis, machine->places[reg].origin)->place = reg;
        }
    }
    /* The caller's frame holds arguments, which may be described long before they are loaded. */
    for (unsigned place = arch->register_count; is_entry && place < analysis->place_count; place++)
        if (machine->slots[place - arch->register_count].offset >= 0)
            machine->places[place] = pl_value_new(analysis, ORIGIN_STACKED, machine->at);
    if (runtime->global_pointer)
        machine->places[runtime->global_pointer] =
            (struct value){runtime->global_pointer_value, ORIGIN_IMAGE};
    /* Without a symbol, what looks like an entry may be that of a cold part. */
    machine->places[arch->sp] = (struct value){is_entry ? 0 : 4 * DETACHED_STACK, ORIGIN_FRAME};
    if (!is_entry || !analysis->graph->function.symbol)
        pl_machine_find_frame(machine, analysis_address(analysis, machine->at));
}

/* A register that is lost on one way in is lost. A slot that is unset on one was not yet in use. */
static void merge(struct machine *machine, const struct value *other, bool *differs)
{
    unsigned registers = machine->analysis->arch->register_count;

    for (unsigned i = 0; i < machine->analysis->place_count; i++) {
        struct value *place = &machine->places[i];

        if (value_equal(*place, other[i]))
            continue;
        if (place->origin && other[i].origin)
            differs[i] = true;
        else if (i < registers || !place->origin)
            *place = i < registers ? (struct value){0, ORIGIN_NOTHING} : other[i];
    }
}

static void enter_block(struct tracker *tracker, uint32_t index)
{
    struct analysis *analysis = tracker->analysis;
    struct machine *machine = &tracker->machine;
    const struct flow_block *block = &analysis->graph->blocks[index];
    struct loop *loop = tracker->loops[index];
    size_t size = analysis->place_count * sizeof(struct value);
    bool is_root = analysis->order.roots[index] == index, differs[MAX_PLACES] = {false};
    unsigned ways = 0;

    machine->at = block->first;
    machine->guarded = 0;
    if (is_root)
        start_machine(machine, index);
    for (uint32_t i = 0; !is_root && i < block->predecessor_count; i++) {
        const struct flow_edge *edge = &block->predecessors[i];

        if (!edge_counts(&analysis->order, edge) || leads_back(analysis, edge))
            continue;
        if (ways++)
            merge(machine, exit_of(analysis, edge->from), differs);
        else
            memcpy(machine->places, exit_of(analysis, edge->from), size);
    }
    for (unsigned i = 1; (loop || ways > 1) && i < analysis->place_count; i++) {
        struct value before = machine->places[i];

        if (!(differs[i] || (loop && loop->varies[i])) || i == analysis->arch->sp ||
            (i < analysis->arch->register_count && !before.origin))
            continue;
        machine->places[i] = pl_value_new(analysis, ORIGIN_JOIN, block->first);
        struct origin *join = origin_of(analysis, machine->places[i].origin);
        join->place = i;
        if (is_root)
            join->a = before;
    }
    if (loop)
        memcpy(loop->entry = g_realloc(loop->entry, size), machine->places, size);
}

static bool find_varying(struct tracker *tracker, uint32_t index)
{
    const struct analysis *analysis = tracker->analysis;
    const struct flow_block *block = &analysis->graph->blocks[index];
    struct loop *loop = tracker->loops[index];
    bool found = false;

    for (uint32_t i = 0; loop && i < block->predecessor_count; i++) {
        const struct value *exit = exit_of(analysis, block->predecessors[i].from);

        if (!leads_back(analysis, &block->predecessors[i]))
            continue;
        for (unsigned j = 1; j < analysis->place_count; j++) {
            if (loop->varies[j] || value_equal(loop->entry[j], exit[j]))
                continue;
            loop->varies[j] = true;
            found |= loop->entry[j].origin || j >= analysis->arch->register_count;
        }
    }
    return found;
}

static struct value location_base(struct machine *machine, const struct location *location)
{
    const struct analysis *analysis = machine->analysis;

    if (location->base == BASE_REGISTER)
        return pl_machine_read(machine, location->reg);
    if (location->base == BASE_IMAGE)
        return (struct value){0, ORIGIN_IMAGE};
    if (location->base == BASE_FRAME)
        return (struct value){analysis->frame_base, analysis->has_frame_base ? ORIGIN_FRAME : 0};
    for (uint32_t i = FIXED_ORIGINS; i < analysis->origins->len && i < FIXED_ORIGINS + PL_MAX_REGS;
         i++)
        if (origin_of(analysis, i)->kind == ORIGIN_ENTRY &&
            origin_of(analysis, i)->place == location->reg)
            return (struct value){0, i};
    return (struct value){0, ORIGIN_NOTHING};
}

static void observe(struct tracker *tracker, uint32_t block)
{
    struct analysis *analysis = tracker->analysis;
    uint64_t address = analysis_address(analysis, tracker->machine.at);

    for (uint32_t link = tracker->first_live[block]; link;) {
        const struct live *live = &g_array_index(tracker->lives, struct live, link - 1);
        const struct location *location =
            &g_array_index(analysis->variables.locations, struct location, live->location);

        link = live->next;
        if (address != location->start && !location_holds(location, address))
            continue;
        struct value value =
            value_plus(location_base(&tracker->machine, location), location->offset);
        value.offset = pl_cut_signed(value.offset, analysis->arch->word_size);
        if (value_equal(value, tracker->claimed[live->location]))
            continue;
        pl_claim_location(analysis, location, value, tracker->machine.at);
        if (location->is_listed)
            pl_claim_slot(analysis, location, pl_machine_slot(&tracker->machine, value),
                          tracker->machine.at);
        tracker->claimed[live->location] = value;
    }
}

/* Returns whether it found a place that changes in a loop. */
static bool run_pass(struct tracker *tracker)
{
    struct analysis *analysis = tracker->analysis;
    struct machine *machine = &tracker->machine;
    const struct flow_graph *graph = analysis->graph;
    bool changed = false;

    analysis->origins->len = analysis->steps->len = analysis->values->len = 0;
    for (int kind = 0; kind < FIXED_ORIGINS; kind++)
        pl_value_new(analysis, kind, 0);
    g_hash_table_remove_all(machine->frame_bases);
    for (uint32_t rank = 0; rank < graph->block_count; rank++) {
        uint32_t index = analysis->order.blocks[rank];
        const struct flow_block *block = &graph->blocks[index];

        enter_block(tracker, index);
        for (; machine->at < block->first + block->count; machine->at++) {
            if (tracker->lives)
                observe(tracker, index);
            pl_machine_run(machine);
        }
        memcpy(exit_of(analysis, index), machine->places,
               analysis->place_count * sizeof(struct value));
    }
    for (uint32_t i = 0; !tracker->lives && i < graph->block_count; i++)
        changed |= find_varying(tracker, i);
    return changed;
}

static void settle_frame_base(struct tracker *tracker)
{
    struct analysis *analysis = tracker->analysis;
    GHashTableIter iterator;
    void *offset, *votes;
    size_t most = 0;

    analysis->frame_base = frame_address_offset(analysis->arch);
    g_hash_table_iter_init(&iterator, tracker->machine.frame_bases);
    while (g_hash_table_iter_next(&iterator, &offset, &votes)) {
        /* Registers may be saved and restored while the stack pointer is still as on entry. */
        size_t count = offset ? 1 + GPOINTER_TO_SIZE(votes) : 1;
        if (count > most || (count == most && (intptr_t)offset < analysis->frame_base)) {
            most = count;
            analysis->frame_base = (intptr_t)offset;
        }
    }
    analysis->has_frame_base =
        analysis->variables.has_frame_base && (most || !analysis->variables.frame_register);
}

static bool mark_escaping(struct machine *machine, int64_t start, int64_t size)
{
    bool changed = false;

    if (!g_hash_table_contains(machine->escaped, GSIZE_TO_POINTER(start)))
        return false;
    for (unsigned i = 0; i < machine->slot_count; i++) {
        struct slot *slot = &machine->slots[i];
        if (!slot->escapes && (uint64_t)slot->offset - start < (uint64_t)size)
            changed = slot->escapes = true;
    }
    return changed;
}

/* Takes up the slots and escapes that a pass found. Returns whether there were any. */
static bool update_slots(struct tracker *tracker)
{
    struct analysis *analysis = tracker->analysis;
    struct machine *machine = &tracker->machine;
    const GArray *locations = analysis->variables.locations;
    unsigned count = analysis->arch->register_count + machine->slot_count;
    bool changed = count != analysis->place_count;

    if (changed) {
        analysis->place_count = count;
        g_free(analysis->exits);
        analysis->exits = g_new(struct value, (size_t)count * analysis->graph->block_count);
    }
    for (unsigned i = 0; i < machine->slot_count; i++)
        changed |= mark_escaping(machine, machine->slots[i].offset, 1);
    for (unsigned i = 0; analysis->has_frame_base && i < locations->len; i++) {
        const struct location *location = &g_array_index(locations, struct location, i);
        if (location->base == BASE_FRAME && location->is_variable && !location->is_indirect)
            changed |= mark_escaping(machine, analysis->frame_base + (uint64_t)location->offset,
                                     location->size);
    }
    return changed;
}

static uint32_t first_block_after(const struct flow_graph *graph, uint64_t address)
{
    uint32_t low = 0, high = graph->block_count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (graph->instructions[graph->blocks[middle].first].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void index_locations(struct tracker *tracker)
{
    const struct flow_graph *graph = tracker->analysis->graph;
    const GArray *locations = tracker->analysis->variables.locations;

    tracker->lives = g_array_new(FALSE, FALSE, sizeof(struct live));
    tracker->first_live = g_new0(uint32_t, graph->block_count);
    tracker->claimed = g_new0(struct value, locations->len);
    for (uint32_t i = locations->len; i-- > 0 && tracker->lives->len < MAX_LIVE_LOCATIONS;) {
        const struct location *location = &g_array_index(locations, struct location, i);
        uint32_t first = MAX(first_block_after(graph, location->start), 1) - 1;
        uint32_t end = first_block_after(graph, MAX(location->end, location->start + 1) - 1);

        /* One that does not depend on a register says the same everywhere. */
        if (location->base == BASE_FRAME || location->base == BASE_IMAGE)
            end = MIN(end, first + 1);
        for (uint32_t block = first; block < end; block++) {
            struct live live = {i, tracker->first_live[block]};
            g_array_append_val(tracker->lives, live);
            tracker->first_live[block] = tracker->lives->len;
        }
    }
}

static void find_loops(struct tracker *tracker)
{
    const struct flow_graph *graph = tracker->analysis->graph;

    tracker->loops = g_new0(struct loop *, graph->block_count);
    for (uint32_t i = 0; i < graph->block_count; i++)
        for (uint32_t j = 0; j < graph->blocks[i].predecessor_count && !tracker->loops[i]; j++)
            if (leads_back(tracker->analysis, &graph->blocks[i].predecessors[j]))
                tracker->loops[i] = g_new0(struct loop, 1);
}

static void run_to_fixed_point(struct tracker *tracker)
{
    update_slots(tracker);
    for (unsigned pass = 0; pass < MAX_PASSES; pass++) {
        bool changed = run_pass(tracker);

        settle_frame_base(tracker);
        if (!(update_slots(tracker) | changed))
            return;
    }
    for (uint32_t i = 0; i < tracker->analysis->graph->block_count; i++)
        if (tracker->loops[i])
            memset(tracker->loops[i]->varies, true, sizeof(tracker->loops[i]->varies));
}

static void tracker_free(struct tracker *tracker)
{
    for (uint32_t i = 0; i < tracker->analysis->graph->block_count; i++) {
        if (tracker->loops[i])
            g_free(tracker->loops[i]->entry);
        g_free(tracker->loops[i]);
    }
    g_free(tracker->loops);
    g_array_unref(tracker->lives);
    g_free(tracker->first_live);
    g_free(tracker->claimed);
    g_hash_table_unref(tracker->machine.slot_numbers);
    g_hash_table_unref(tracker->machine.escaped);
    g_hash_table_unref(tracker->machine.frame_bases);
    g_free(tracker);
}

bool pl_track_values(struct analysis *analysis)
{
    unsigned room = MAX_EXIT_VALUES / analysis->graph->block_count;

    if (room < analysis->arch->register_count)
        return false;

    struct tracker *tracker = g_new0(struct tracker, 1);
    struct machine *machine = &tracker->machine;
    tracker->analysis = machine->analysis = analysis;
    machine->runtime = pl_runtime(analysis->image);
    machine->slot_limit = MIN(room - analysis->arch->register_count, MAX_SLOTS);
    machine->slot_numbers = g_hash_table_new(NULL, NULL);
    machine->escaped = g_hash_table_new(NULL, NULL);
    machine->frame_bases = g_hash_table_new(NULL, NULL);
    find_loops(tracker);
    run_to_fixed_point(tracker);
    index_locations(tracker);
    run_pass(tracker);
    tracker_free(tracker);
    return true;
}
