/* A call has popped a word if the stack pointer is one word too low at the next place where it must
 * have a certain value: at a return, where paths meet, or at a call that must find it aligned. */
#include "engine/unwind/popping_calls.h"

enum {
    CALL_ALIGNMENT = 16,
    MAX_POPPING_CALLS = 64, /* each costs one more pass over the function */
};

struct pop_path {
    uint32_t block;
    struct frame_tracker state;
    /* The last call that could have popped a word, and the stack pointer before it. */
    const struct flow_instruction *suspect;
    int32_t suspect_sp;
};

struct call_arrival {
    bool is_reached, knows_sp;
    int32_t sp;
    const struct flow_instruction *suspect;
};

struct pop_search {
    const struct flow_graph *graph;
    GHashTable *popping;
    struct call_arrival *arrivals; /* how each block was first reached */
    GQueue paths;
    const struct flow_instruction *found;
    bool overshoots; /* some return finds the stack pointer too high, so a guess was wrong */
};

void pl_run_with_popping(struct frame_tracker *tracker, const struct flow_instruction *instruction,
                         bool taken, GHashTable *popping)
{
    struct tracked *sp = &tracker->values[tracker->arch->sp];

    pl_tracker_run(tracker, instruction->address, instruction->ops, instruction->op_count, taken);
    if (popping && g_hash_table_contains(popping, instruction))
        sp->offsets[sp->loads] += tracker->arch->word_size;
}

static bool offset_of_sp(const struct frame_tracker *state, int32_t *offset)
{
    *offset = state->values[state->arch->sp].offsets[0];
    return tracked_is_near(state->values[state->arch->sp], state->arch->sp);
}

static bool may_pop(struct pl_image *image, const struct flow_instruction *instruction)
{
    const struct pl_op *transfer = flow_transfer(instruction);

    return transfer && transfer->kind == PL_OP_CALL &&
           pl_call_effect(image, instruction->target)->may_pop;
}

/* The struct lies in this frame, or wherever the function's own first argument points. */
static bool passes_room_for_struct(const struct frame_tracker *state)
{
    const struct pl_arch *arch = state->arch;
    struct tracked first = pl_tracker_load(state, state->values[arch->sp]);

    return first.root == arch->sp && (!first.loads || first.offsets[0] == arch->word_size);
}

static void inspect(struct pop_search *search, struct pop_path *path,
                    const struct flow_instruction *instruction)
{
    const struct pl_op *transfer = flow_transfer(instruction);
    int32_t sp, word = path->state.arch->word_size;

    if (!transfer || !offset_of_sp(&path->state, &sp))
        return;
    if (transfer->kind == PL_OP_RETURN ||
        (transfer->kind == PL_OP_BRANCH &&
         search->graph->blocks[path->block].exit == EXIT_TAIL_CALL)) {
        search->overshoots |= sp > 0;
        if (sp == -word)
            search->found = path->suspect;
    } else if (may_pop(path->state.image, instruction)) {
        bool is_aligned = (sp - word) % CALL_ALIGNMENT == 0;

        if (sp % CALL_ALIGNMENT == 0 && (path->suspect_sp - word) % CALL_ALIGNMENT == 0)
            search->found = path->suspect;
        if (is_aligned)
            path->suspect = NULL;
        if (passes_room_for_struct(&path->state) &&
            !g_hash_table_contains(search->popping, instruction)) {
            path->suspect = instruction;
            path->suspect_sp = sp;
        }
    }
}

static void arrive(struct pop_search *search, const struct pop_path *path, uint32_t block)
{
    struct call_arrival now = {.is_reached = true, .suspect = path->suspect};
    struct call_arrival *first = &search->arrivals[block];

    now.knows_sp = offset_of_sp(&path->state, &now.sp);
    if (!first->is_reached) {
        struct pop_path *next = g_memdup2(path, sizeof(*path));
        *first = now;
        next->block = block;
        g_queue_push_head(&search->paths, next);
    } else if (now.knows_sp && first->knows_sp &&
               ABS((int64_t)now.sp - first->sp) == path->state.arch->word_size) {
        search->found = now.sp < first->sp ? now.suspect : first->suspect;
    }
}

static void search_once(struct pop_search *search, const struct frame_tracker *at_entry)
{
    const struct flow_graph *graph = search->graph;
    g_autofree struct call_arrival *arrivals = search->arrivals =
        g_new0(struct call_arrival, graph->block_count);

    search->found = NULL;
    search->overshoots = false;
    arrive(search, &(struct pop_path){.state = *at_entry}, graph->entry_block);
    for (struct pop_path *path; (path = g_queue_pop_head(&search->paths)); g_free(path)) {
        const struct flow_block *block = &graph->blocks[path->block];

        for (uint32_t i = block->first; i < block->first + block->count && !search->found; i++) {
            inspect(search, path, &graph->instructions[i]);
            pl_run_with_popping(&path->state, &graph->instructions[i], false, search->popping);
        }
        for (uint32_t i = 0; i < block->successor_count && !search->found; i++)
            if (block->successors[i].kind != EDGE_LANDING_PAD)
                arrive(search, path, block->successors[i].to);
    }
    search->arrivals = NULL;
}

GHashTable *pl_find_popping_calls(const struct flow_graph *graph,
                                  const struct frame_tracker *at_entry)
{
    if (at_entry->arch->arguments[0])
        return NULL;

    g_autoptr(GHashTable) popping = g_hash_table_new(NULL, NULL);
    struct pop_search search = {.graph = graph, .popping = popping, .paths = G_QUEUE_INIT};
    do
        search_once(&search, at_entry);
    while (search.found && g_hash_table_add(popping, (void *)search.found) &&
           g_hash_table_size(popping) < MAX_POPPING_CALLS);
    return g_hash_table_size(popping) && !search.overshoots ? g_steal_pointer(&popping) : NULL;
}
