/* Follows values through the graph to each indirect branch and call, and says where those go. */
#include "engine/base/sorted.h"
#include "engine/flow/builder.h"
#include "engine/flow/stubs.h"

enum {
    MAX_FOLLOWED_BLOCKS = 1 << 16,
    MAX_VISITS_PER_BLOCK = 64,
    MIN_DISPATCHED_BLOCKS = 16,
    MAX_CASES = 1 << 22, /* of all the branches in a function */
};

/* An indirect branch or call, as it was reached. */
struct indirect_transfer {
    struct node *node;
    struct flow_value target;
    bool frame_is_gone, frame_is_live;
};

/* What a table held. Each of an interpreter's handlers ends with a branch through the same one. */
struct known_table {
    struct flow_value value;
    GArray *cases; /* in order; NULL until a table has been read */
    bool is_known, leaves;
};

/* What has been handed to a set of blocks by the branches that lead to all of them, as those of an
 * interpreter do. A branch that adds nothing to this need not visit each. */
struct dispatch {
    const struct flow_block *first; /* of those branches; NULL until there is one */
    struct flow_state state;
};

struct resolver {
    struct builder *builder;
    const struct flow_graph *graph;
    struct flow_machine machine;
    size_t state_size;
    struct flow_state **states; /* at the start of each block; NULL until it is reached */
    bool *is_dirty;
    size_t visits_left;
    GArray *transfers;
    address_uses *uses;
    struct node *running;
    bool has_frame;
    GArray *labels; /* NULL until needed */
    struct known_table last_table;
    struct dispatch dispatch;
    size_t case_count;
};

static void pass_on(struct resolver *self, const struct flow_edge *edge,
                    const struct flow_state *state)
{
    const struct flow_block *to = &self->graph->blocks[edge->to];
    struct flow_state **known = &self->states[edge->to];

    if (to->reachable && !self->graph->blocks[edge->from].reachable)
        return;
    if (!*known)
        *known = g_memdup2(state, self->state_size);
    else if (to->predecessor_count == 1 && to->reachable && edge->to != self->graph->entry_block)
        memcpy(*known, state, self->state_size);
    else if (!flow_state_join(&self->machine, *known, state, edge->to))
        return;
    self->is_dirty[edge->to] = true;
}

static void run_block(struct resolver *self, uint32_t index, struct flow_state *state)
{
    const struct flow_block *block = &self->graph->blocks[index];

    for (uint32_t i = block->first; i < block->first + block->count; i++) {
        struct node *node = self->running = self->builder->live->pdata[i];

        if (self->transfers)
            node->instruction.referent = 0;
        struct flow_value target = flow_step(&self->machine, state, &node->instruction, i);
        if (!self->transfers)
            continue;

        struct indirect_transfer indirect = {node, target,
                                             flow_state_frame_is_gone(&self->machine, state),
                                             flow_state_frame_is_live(&self->machine, state)};
        self->has_frame |= indirect.frame_is_live;
        if (flow_is_indirect(flow_transfer(&node->instruction)))
            g_array_append_val(self->transfers, indirect);
    }
}

/* A block that only the one before it falls into is run straight after that, and keeps no state. */
static bool is_chained(const struct resolver *self, uint32_t index)
{
    const struct flow_block *block = &self->graph->blocks[index];

    return index < self->graph->block_count && index != self->graph->entry_block &&
           block->predecessor_count == 1 && block->predecessors->kind == EDGE_FALL_THROUGH &&
           block->predecessors->from + 1 == index;
}

static bool have_same_cases(const struct flow_block *a, const struct flow_block *b)
{
    bool same = a->successor_count == b->successor_count;

    for (unsigned i = 0; same && i < a->successor_count; i++)
        same = a->successors[i].to == b->successors[i].to && b->successors[i].kind == EDGE_TABLE;
    return same;
}

static bool is_dispatched(struct resolver *self, const struct flow_block *block,
                          const struct flow_state *state)
{
    struct dispatch *dispatch = &self->dispatch;

    if (block->successor_count < MIN_DISPATCHED_BLOCKS || !block->reachable)
        return false;
    if (dispatch->first && dispatch->first != block && have_same_cases(dispatch->first, block))
        return !flow_state_join(&self->machine, &dispatch->state, state, self->graph->block_count);
    if (!dispatch->first || block->successor_count > dispatch->first->successor_count) {
        dispatch->first = block;
        memcpy(&dispatch->state, state, self->state_size);
    }
    return false;
}

/* Leaves state as it is on the fall-through edge. */
static void leave_block(struct resolver *self, uint32_t index, struct flow_state *state)
{
    const struct flow_block *block = &self->graph->blocks[index];
    const struct pl_op *transfer = flow_transfer(&self->running->instruction);
    const struct flow_edge *fall = NULL;
    const struct flow_state *taken = state;
    struct flow_state narrowed;

    if (transfer && flow_would_narrow(state, transfer->condition, transfer->flags)) {
        taken = memcpy(&narrowed, state, self->state_size);
        flow_assume(&self->machine, &narrowed, transfer->condition, transfer->flags);
    }
    bool passes_on = !self->transfers && !is_dispatched(self, block, taken);
    for (unsigned i = 0; i < block->successor_count && passes_on; i++) {
        if (block->successors[i].kind == EDGE_FALL_THROUGH)
            fall = &block->successors[i];
        else
            pass_on(self, &block->successors[i], taken);
    }
    if (transfer)
        flow_assume(&self->machine, state, pl_condition_negate(transfer->condition),
                    transfer->flags);
    if (fall && !is_chained(self, fall->to))
        pass_on(self, fall, state);
}

static void visit(struct resolver *self, uint32_t index, struct flow_state *state)
{
    memcpy(state, self->states[index], self->state_size);
    do {
        run_block(self, index, state);
        leave_block(self, index, state);
    } while (is_chained(self, ++index));
}

static void start_at(struct resolver *self, uint32_t index, struct flow_state *state)
{
    flow_state_init(&self->machine, state);
    self->states[index] = g_memdup2(state, self->state_size);
    self->is_dirty[index] = true;
}

/* Code that nothing leads to starts with nothing known. Returns false if it took too long. */
static bool propagate(struct resolver *self, struct flow_state *state)
{
    start_at(self, self->graph->entry_block, state);
    for (bool again = true; again;) {
        again = false;
        for (uint32_t i = 0; i < self->graph->block_count; i++) {
            if (!self->states[i] && !self->graph->blocks[i].reachable && !is_chained(self, i))
                start_at(self, i, state);
            if (!self->is_dirty[i])
                continue;
            if (!self->visits_left--)
                return false;
            self->is_dirty[i] = false;
            again = true;
            visit(self, i, state);
        }
    }
    return true;
}

static void note_address(void *data, uint64_t address, enum address_use use, unsigned size)
{
    struct resolver *self = data;
    struct flow_instruction *instruction = &self->running->instruction;
    const struct pl_op *transfer = flow_transfer(instruction);
    void *key = GSIZE_TO_POINTER(address);

    if (use == ADDRESS_MADE && transfer)
        return;
    g_hash_table_insert(
        self->uses, key,
        GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(self->uses, key)) | 1U << use));
    if (use != ADDRESS_ADDED_TO)
        instruction->referent = address;
    if (use == ADDRESS_ACCESSED && self->builder->arch->mode_mask &&
        self->graph->blocks[instruction->block].reachable && !flow_node_at(self->builder, address))
        flow_mark_data(self->builder, address, size);
}

/* Cases are only ever added, so that the rounds come to an end. */
static bool add_cases(struct resolver *self, struct node *node, const GArray *found)
{
    if (!node->cases)
        g_ptr_array_add(self->builder->case_lists,
                        node->cases = g_array_new(FALSE, FALSE, sizeof(uint64_t)));

    GArray *cases = node->cases;
    unsigned before = cases->len, kept = 0;
    g_array_append_vals(cases, found->data, found->len);
    pl_sort_by_address(cases, NULL);
    for (unsigned i = 0; i < cases->len; i++) {
        uint64_t address = g_array_index(cases, uint64_t, i);
        uint64_t pointer = address | node->instruction.mode;

        if (kept && g_array_index(cases, uint64_t, kept - 1) == address)
            continue;
        g_array_index(cases, uint64_t, kept++) = address;
        if (!flow_node_at(self->builder, address))
            g_array_append_val(self->builder->pending, pointer);
    }
    g_array_set_size(cases, kept);
    self->case_count += kept;
    return kept != before;
}

/* Until it is bound, a stub's slot may lead back into the stub. Returns that address, or 0. */
static uint64_t unbound_target(const struct builder *builder, uint64_t slot)
{
    struct cursor bytes = pl_image_bytes(builder->image, slot);
    uint64_t address = slot ? cursor_number(&bytes, builder->arch->word_size) : 0;

    return address > builder->function->entry && pl_function_holds(builder->function, address) &&
                   pl_is_stub_section(builder->image, address)
               ? address
               : 0;
}

static bool reads_same_table(const struct flow_value *a, const struct flow_value *b)
{
    const struct table_read *x = &a->table, *y = &b->table;

    return a->offset == b->offset && a->scale == b->scale && x->address == y->address &&
           x->index.count == y->index.count && x->index.firm == y->index.firm &&
           x->stride == y->stride && x->size == y->size && x->is_signed == y->is_signed;
}

/* As flow_read_cases(). What a table among the code holds depends on the branch too. */
static bool read_cases(struct resolver *self, const struct node *branch,
                       const struct flow_value *value, GArray *cases, bool *leaves)
{
    struct known_table *last = &self->last_table;

    if (!value->table.stride || pl_function_holds(self->builder->function, value->table.address))
        return flow_read_cases(self->builder, branch, value, self->uses, cases, leaves);
    if (!last->cases || !reads_same_table(&last->value, value)) {
        g_clear_pointer(&last->cases, g_array_unref);
        *last = (struct known_table){.value = *value,
                                     .cases = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
        last->is_known =
            flow_read_cases(self->builder, branch, value, self->uses, last->cases, &last->leaves);
        pl_sort_by_address(last->cases, NULL);
    }
    g_array_append_vals(cases, last->cases->data, last->cases->len);
    *leaves |= last->leaves;
    return last->is_known;
}

/* With its frame still there a function cannot be making a tail call; and none is made to a sum. */
static bool resolve_branch(struct resolver *self, const struct indirect_transfer *indirect)
{
    struct node *node = indirect->node;
    g_autoptr(GArray) cases = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    bool leaves = false, is_known = true, is_computed = indirect->target.is_sum;

    node->exit = EXIT_UNRESOLVED;
    if (self->case_count > MAX_CASES)
        return false;
    for (unsigned i = 0; i < value_choice_count(&indirect->target); i++) {
        const struct flow_value *value = value_choice(&indirect->target, i);
        is_known &= read_cases(self, node, value, cases, &leaves);
        is_computed |= !value_is_bare(value) && !value_is_constant(value);
    }
    if (!is_known && !(indirect->frame_is_gone && self->has_frame)) {
        if (!self->labels)
            self->labels = flow_find_labels(self->builder, self->uses);
        is_known = self->labels->len && !is_computed;
        if (is_known)
            g_array_append_vals(cases, self->labels->data, self->labels->len);
    }
    if (is_known)
        node->exit = leaves || !cases->len ? EXIT_TAIL_CALL : EXIT_NONE;
    else if (!is_computed && !indirect->frame_is_live)
        node->exit = EXIT_TAIL_CALL;

    uint64_t unbound = unbound_target(self->builder, node->instruction.slot);
    if (unbound)
        g_array_append_val(cases, unbound);
    return cases->len && add_cases(self, node, cases);
}

static bool resolve_transfer(struct resolver *self, const struct indirect_transfer *indirect)
{
    struct node *node = indirect->node;
    struct flow_instruction *instruction = &node->instruction;
    enum block_exit exit = node->exit;
    uint64_t old_target = instruction->target;
    bool is_call = flow_transfer(instruction)->kind == PL_OP_CALL, grew = false;
    bool is_constant = value_is_constant(&indirect->target) && indirect->target.is_address;

    node->is_followed = true;
    instruction->slot = flow_value_slot(&self->machine, &indirect->target);
    instruction->target =
        is_constant ? indirect->target.offset & pl_word_mask(self->machine.arch) : 0;
    if (is_call ||
        (is_constant && !node->cases && !unbound_target(self->builder, instruction->slot)))
        flow_classify(self->builder, node);
    else
        grew = resolve_branch(self, indirect);
    if (exit == EXIT_NORETURN_CALL && node->exit != exit) {
        uint64_t next = (instruction->address + instruction->size) | instruction->mode;
        g_array_append_val(self->builder->pending, next);
    }
    if (!is_call && exit && node->exit)
        ((struct flow_block *)self->graph->blocks)[instruction->block].exit = exit = node->exit;
    return grew || exit != node->exit ||
           (!is_call && !node->exit && instruction->target != old_target);
}

static bool resolve_transfers(struct resolver *self, struct flow_state *state)
{
    g_autoptr(GArray) transfers = self->transfers =
        g_array_new(FALSE, FALSE, sizeof(struct indirect_transfer));
    g_autoptr(GHashTable) uses G_GNUC_UNUSED = self->uses = g_hash_table_new(NULL, NULL);
    bool changed = false;

    self->machine.observe = note_address;
    self->machine.observer = self;
    for (uint32_t i = 0; i < self->graph->block_count; i++)
        if (self->states[i])
            visit(self, i, state);
    for (unsigned i = 0; i < transfers->len; i++)
        changed |= resolve_transfer(self, &g_array_index(transfers, struct indirect_transfer, i));
    g_clear_pointer(&self->labels, g_array_unref);
    g_clear_pointer(&self->last_table.cases, g_array_unref);
    return changed;
}

bool flow_resolve(struct builder *builder)
{
    const struct flow_graph *graph = &builder->graph->public;
    struct resolver self = {.builder = builder, .graph = graph};
    struct flow_state state;

    if (graph->block_count > MAX_FOLLOWED_BLOCKS)
        return false;
    flow_machine_init(&self.machine, builder->image);
    self.state_size = flow_state_size(&self.machine);
    self.states = g_new0(struct flow_state *, graph->block_count);
    self.is_dirty = g_new0(bool, graph->block_count);
    self.visits_left = (size_t)MAX_VISITS_PER_BLOCK * graph->block_count;

    bool changed = propagate(&self, &state) && resolve_transfers(&self, &state);
    for (uint32_t i = 0; i < graph->block_count; i++)
        g_free(self.states[i]);
    g_free(self.states);
    g_free(self.is_dirty);
    flow_machine_clear(&self.machine);
    return changed;
}
