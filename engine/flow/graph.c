#include "engine/base/sorted.h"
#include "engine/flow/builder.h"

enum {
    /* Each round finds the tables that the last one's lead to. Those past it stay unresolved. */
    MAX_ROUNDS = 48,
};

static struct stored_graph *stored_graph_new(const struct function *function)
{
    struct stored_graph *graph = g_new0(struct stored_graph, 1);

    graph->public.function = *function;
    graph->instructions = g_array_new(FALSE, FALSE, sizeof(struct flow_instruction));
    graph->blocks = g_array_new(FALSE, FALSE, sizeof(struct flow_block));
    graph->edges = g_array_new(FALSE, FALSE, sizeof(struct flow_edge));
    graph->reversed = g_array_new(FALSE, FALSE, sizeof(struct flow_edge));
    graph->storage = g_ptr_array_new_with_free_func(g_free);
    return graph;
}

void pl_graph_free(struct flow_graph *graph)
{
    struct stored_graph *stored = (struct stored_graph *)graph;

    if (!stored)
        return;
    g_array_unref(stored->instructions);
    g_array_unref(stored->blocks);
    g_array_unref(stored->edges);
    g_array_unref(stored->reversed);
    g_ptr_array_unref(stored->storage);
    g_free(stored);
}

static void settle(struct builder *builder, unsigned *rounds)
{
    flow_cut_blocks(builder);
    while (builder->needs_values && !builder->is_too_large && (*rounds)++ < MAX_ROUNDS &&
           flow_resolve(builder)) {
        flow_discover(builder);
        flow_cut_blocks(builder);
    }
}

static void add_the_rest(struct builder *builder, unsigned *rounds)
{
    while (flow_sweep(builder, *rounds < MAX_ROUNDS && builder->arch->instruction_alignment > 1))
        settle(builder, rounds);

    bool has_new_indirect = false;
    for (unsigned i = 0; i < builder->live->len; i++) {
        const struct node *node = builder->live->pdata[i];
        has_new_indirect |=
            !node->is_followed && flow_is_indirect(flow_transfer(&node->instruction));
    }
    builder->needs_values = has_new_indirect;
    settle(builder, rounds);
}

/* A call that turned out never to return leaves behind the code that was found after it. */
static void drop_unreachable(struct builder *builder)
{
    const struct flow_block *blocks = builder->graph->public.blocks;
    bool dropped = false;

    for (unsigned i = 0; i < builder->live->len; i++) {
        struct node *node = builder->live->pdata[i];
        node->is_live &= blocks[node->instruction.block].reachable;
        dropped |= !node->is_live;
    }
    if (dropped)
        flow_cut_blocks(builder);
}

static bool build(struct builder *builder, enum graph_scope scope)
{
    struct stored_graph *graph = builder->graph;
    uint64_t entry = builder->function->entry | builder->function->mode;
    unsigned rounds = 0;

    g_array_append_val(builder->pending, entry);
    flow_discover(builder);
    if (!flow_node_at(builder, builder->function->entry))
        return false;
    settle(builder, &rounds);
    if (scope != GRAPH_REACHABLE)
        add_the_rest(builder, &rounds);
    else
        drop_unreachable(builder);
    g_array_set_size(graph->instructions, builder->live->len);
    for (unsigned i = 0; i < builder->live->len; i++)
        g_array_index(graph->instructions, struct flow_instruction, i) =
            ((struct node *)builder->live->pdata[i])->instruction;
    graph->public.instructions = (const struct flow_instruction *)graph->instructions->data;
    graph->public.instruction_count = graph->instructions->len;
    return !builder->is_too_large;
}

struct flow_graph *pl_graph_new(struct pl_image *image, const struct function *function,
                                enum graph_scope scope)
{
    g_autoptr(GHashTable) pages = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) data = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    g_autoptr(GPtrArray) scratch = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) case_lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct stored_graph *graph = stored_graph_new(function);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct builder builder = {.image = image,
                              .arch = image->arch,
                              .function = function,
                              .graph = graph,
                              .pages = pages,
                              .live = live,
                              .scratch.blocks = scratch,
                              .kept.blocks = graph->storage,
                              .case_lists = case_lists,
                              .data = data,
                              .pending = pending,
                              .needs_values = scope == GRAPH_ANNOTATED,
                              .needs_texts = scope == GRAPH_ANNOTATED,
                              .has_runs = pl_image_symbols(image)->runs->len};

    if (build(&builder, scope))
        return &builder.graph->public;
    pl_graph_free(&builder.graph->public);
    return NULL;
}

const struct flow_instruction *pl_graph_instruction_at(const struct flow_graph *graph,
                                                       uint64_t address)
{
    const struct flow_instruction *instruction =
        sorted_floor(((const struct stored_graph *)graph)->instructions, address);

    return instruction && address - instruction->address < instruction->size ? instruction : NULL;
}
