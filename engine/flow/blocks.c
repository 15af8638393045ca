/* Cuts the instructions that have been found into blocks, and joins those by edges. */
#include "engine/base/sorted.h"
#include "engine/flow/builder.h"

struct placed_node {
    uint64_t address;
    struct node *node;
};

static struct node *next_node(struct builder *builder, const struct node *node)
{
    uint64_t next = node->instruction.address + node->instruction.size;
    struct node *after =
        node->index + 1 < builder->live->len ? builder->live->pdata[node->index + 1] : NULL;

    return after && after->instruction.address == next ? after : flow_node_at(builder, next);
}

static struct node *branch_target(struct builder *builder, const struct node *node)
{
    const struct pl_op *transfer = flow_transfer(&node->instruction);

    if (!transfer || transfer->kind != PL_OP_BRANCH || !node->instruction.target || node->cases)
        return NULL;
    return flow_node_at(builder, pl_code_address(builder->arch, node->instruction.target));
}

static void put_in_order(struct builder *builder)
{
    GPtrArray *live = builder->live;
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(struct placed_node));
    unsigned kept = 0;

    g_array_set_size(order, live->len);
    for (unsigned i = 0; i < live->len; i++)
        g_array_index(order, struct placed_node, i) = (struct placed_node){
            ((struct node *)live->pdata[i])->instruction.address, live->pdata[i]};
    pl_sort_by_address(order, NULL);
    for (unsigned i = 0; i < live->len; i++) {
        struct node *node = g_array_index(order, struct placed_node, i).node;
        if (!node->is_live)
            continue;
        node->index = kept;
        node->is_leader = node->instruction.address == builder->function->entry;
        node->instruction.jump_sources = node->instruction.table_sources = 0;
        live->pdata[kept++] = node;
    }
    g_ptr_array_set_size(live, (int)kept);
}

static void mark_targets(struct builder *builder, const struct node *node)
{
    struct node *target = branch_target(builder, node);

    if (target) {
        target->is_leader = true;
        if (flow_is_indirect(flow_transfer(&node->instruction)))
            target->instruction.table_sources++;
        else
            target->instruction.jump_sources++;
    }
    for (unsigned i = 0; node->cases && i < node->cases->len; i++)
        if ((target = flow_node_at(builder, g_array_index(node->cases, uint64_t, i)))) {
            target->is_leader = true;
            target->instruction.table_sources++;
        }
    if (node->instruction.landing_pad &&
        (target = flow_node_at(builder, node->instruction.landing_pad)))
        target->is_leader = true;
}

static void mark_leaders(struct builder *builder)
{
    bool ended = true;

    for (unsigned i = 0; i < builder->live->len; i++) {
        struct node *node = builder->live->pdata[i], *next = next_node(builder, node);
        const struct pl_op *transfer = flow_transfer(&node->instruction);

        node->is_leader |= ended;
        mark_targets(builder, node);
        ended = !next || next->index != i + 1 || node->exit || node->instruction.landing_pad ||
                (transfer && transfer->kind == PL_OP_BRANCH);
        if (next && ended)
            next->is_leader = true;
    }
}

/* There must be room for it. */
static void add_edge(struct flow_edge **next, const struct node *from, const struct node *to,
                     enum edge_kind kind)
{
    if (to)
        *(*next)++ = (struct flow_edge){from->instruction.block, to->instruction.block, kind};
}

static void leave_block(struct builder *builder, struct flow_block *block)
{
    GArray *edges = builder->graph->edges;
    const struct node *last = builder->live->pdata[block->first + block->count - 1];
    const struct node *target = branch_target(builder, last), *next = next_node(builder, last);
    unsigned before = edges->len;

    g_array_set_size(edges, before + 3 + (last->cases ? last->cases->len : 0));
    struct flow_edge *first = &g_array_index(edges, struct flow_edge, before), *edge = first;
    block->exit = last->exit;
    if (flow_falls_through(last)) {
        add_edge(&edge, last, next, EDGE_FALL_THROUGH);
        if (!next && !block->exit)
            block->exit = EXIT_RUNS_OFF;
    }
    add_edge(&edge, last, target, EDGE_BRANCH);
    for (unsigned i = 0; last->cases && i < last->cases->len; i++)
        add_edge(&edge, last, flow_node_at(builder, g_array_index(last->cases, uint64_t, i)),
                 EDGE_TABLE);
    if (last->instruction.landing_pad)
        add_edge(&edge, last, flow_node_at(builder, last->instruction.landing_pad),
                 EDGE_LANDING_PAD);
    block->successor_count = edge - first;
    edges->len = before + block->successor_count;
}

static void link_blocks(struct stored_graph *graph)
{
    struct flow_block *blocks = (struct flow_block *)graph->blocks->data;
    const struct flow_edge *edges = (const struct flow_edge *)graph->edges->data;
    size_t successors = 0, predecessors = 0;

    /* The spare edge keeps the arrays from being NULL. */
    g_array_set_size(graph->reversed, graph->edges->len + 1);
    struct flow_edge *reversed = (struct flow_edge *)graph->reversed->data;
    for (unsigned i = 0; i < graph->edges->len; i++)
        blocks[edges[i].to].predecessor_count++;
    for (unsigned i = 0; i < graph->blocks->len; i++) {
        blocks[i].successors = edges ? edges + successors : reversed;
        blocks[i].predecessors = reversed + predecessors;
        successors += blocks[i].successor_count;
        predecessors += blocks[i].predecessor_count;
        blocks[i].predecessor_count = 0;
    }
    for (unsigned i = 0; i < graph->edges->len; i++) {
        struct flow_block *to = &blocks[edges[i].to];
        reversed[to->predecessors - reversed + to->predecessor_count++] = edges[i];
    }
}

static void mark_reachable(struct stored_graph *graph)
{
    struct flow_block *blocks = (struct flow_block *)graph->blocks->data;
    g_autofree uint32_t *stack = g_new(uint32_t, graph->blocks->len);
    size_t count = 0;

    stack[count++] = graph->public.entry_block;
    blocks[graph->public.entry_block].reachable = true;
    while (count) {
        const struct flow_block *block = &blocks[stack[--count]];
        for (unsigned i = 0; i < block->successor_count; i++) {
            uint32_t to = block->successors[i].to;
            if (!blocks[to].reachable)
                stack[count++] = to;
            blocks[to].reachable = true;
        }
    }
}

void flow_cut_blocks(struct builder *builder)
{
    struct stored_graph *graph = builder->graph;

    put_in_order(builder);
    mark_leaders(builder);
    g_array_set_size(graph->blocks, 0);
    g_array_set_size(graph->edges, 0);
    for (unsigned i = 0; i < builder->live->len; i++) {
        struct node *node = builder->live->pdata[i];
        if (node->is_leader)
            g_array_append_vals(graph->blocks, &(struct flow_block){.first = i}, 1);
        node->instruction.block = graph->blocks->len - 1;
        g_array_index(graph->blocks, struct flow_block, node->instruction.block).count++;
    }
    for (unsigned i = 0; i < graph->blocks->len; i++)
        leave_block(builder, &g_array_index(graph->blocks, struct flow_block, i));
    link_blocks(graph);
    graph->public.blocks = (const struct flow_block *)graph->blocks->data;
    graph->public.block_count = graph->blocks->len;
    graph->public.entry_block = flow_node_at(builder, builder->function->entry)->instruction.block;
    mark_reachable(graph);
}
