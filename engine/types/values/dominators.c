/* Dominators by iteration over reverse postorder, as Cooper, Harvey and Kennedy describe it. */
#include "engine/types/values/dominators.h"

#define UNSEEN UINT32_MAX

/* A walk along the edges or against them. */
struct block_walk {
    const struct flow_graph *graph;
    bool backwards;
    uint32_t *blocks, *ranks, *roots;
    uint32_t count;
    bool *is_start;
};

/* The blocks next to one, ahead of it or behind it. */
static uint32_t neighbour_count(const struct block_walk *walk, uint32_t block, bool ahead)
{
    const struct flow_block *at = &walk->graph->blocks[block];
    return ahead != walk->backwards ? at->successor_count : at->predecessor_count;
}

static uint32_t neighbour(const struct block_walk *walk, uint32_t block, bool ahead, uint32_t index)
{
    const struct flow_block *at = &walk->graph->blocks[block];
    return ahead != walk->backwards ? at->successors[index].to : at->predecessors[index].from;
}

static void reverse(uint32_t *items, uint32_t count)
{
    for (uint32_t i = 0; i < count / 2; i++) {
        uint32_t item = items[i];
        items[i] = items[count - 1 - i];
        items[count - 1 - i] = item;
    }
}

/* Appends in postorder the blocks that start leads to. ranks serves to count edges taken. */
static void search(struct block_walk *walk, uint32_t start)
{
    if (walk->roots[start] != UNSEEN)
        return;

    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_val(path, start);
    walk->roots[start] = start;
    while (path->len) {
        uint32_t block = g_array_index(path, uint32_t, path->len - 1);

        if (walk->ranks[block] == neighbour_count(walk, block, true)) {
            walk->blocks[walk->count++] = block;
            path->len--;
            continue;
        }
        uint32_t next = neighbour(walk, block, true, walk->ranks[block]++);
        if (walk->roots[next] == UNSEEN) {
            walk->roots[next] = start;
            g_array_append_val(path, next);
        }
    }
}

static struct block_walk walk_new(const struct flow_graph *graph, bool backwards)
{
    uint32_t count = graph->block_count;
    struct block_walk walk = {graph,
                              backwards,
                              g_new(uint32_t, count),
                              g_new0(uint32_t, count),
                              g_new(uint32_t, count),
                              0,
                              g_new0(bool, count)};

    memset(walk.roots, 0xff, count * sizeof(uint32_t));
    return walk;
}

/* Nodes are ranks plus 1; node 0 stands above all the starts. */
static uint32_t common_ancestor(const uint32_t *parents, uint32_t a, uint32_t b)
{
    while (a != b)
        if (a > b)
            a = parents[a];
        else
            b = parents[b];
    return a;
}

static uint32_t parent_of(const struct block_walk *walk, const uint32_t *parents, uint32_t block)
{
    uint32_t parent = walk->is_start[block] ? 0 : UNSEEN;

    for (uint32_t i = 0; parent && i < neighbour_count(walk, block, false); i++) {
        uint32_t other = neighbour(walk, block, false, i);
        bool counts = walk->backwards ? walk->roots[other] != UNSEEN
                                      : walk->roots[other] == walk->roots[block];

        if (counts && parents[walk->ranks[other] + 1] != UNSEEN)
            parent = parent == UNSEEN ? walk->ranks[other] + 1
                                      : common_ancestor(parents, parent, walk->ranks[other] + 1);
    }
    return parent;
}

/* Blocks that the walk did not find are in nobody's span. */
static struct tree_span *spans_of(const struct block_walk *walk, const uint32_t *parents)
{
    struct tree_span *spans = g_new(struct tree_span, walk->graph->block_count);
    g_autofree uint32_t *sizes = g_new0(uint32_t, walk->count + 1);
    g_autofree uint32_t *next = g_new0(uint32_t, walk->count + 1);

    for (uint32_t i = 0; i < walk->graph->block_count; i++)
        spans[i] = (struct tree_span){UNSEEN, 0};
    for (uint32_t node = walk->count; node > 0; node--)
        sizes[parents[node]] += ++sizes[node];
    for (uint32_t node = 1; node <= walk->count; node++) {
        spans[walk->blocks[node - 1]] = (struct tree_span){next[parents[node]], sizes[node]};
        next[node] = next[parents[node]] + 1;
        next[parents[node]] += sizes[node];
    }
    return spans;
}

static struct tree_span *dominator_tree(struct block_walk *walk)
{
    g_autofree uint32_t *parents = g_new(uint32_t, walk->count + 1);

    for (uint32_t i = 0; i < walk->count; i++) {
        walk->ranks[walk->blocks[i]] = i;
        parents[i + 1] = UNSEEN;
    }
    parents[0] = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < walk->count; i++) {
            uint32_t parent = parent_of(walk, parents, walk->blocks[i]);
            changed |= parent != parents[i + 1];
            parents[i + 1] = parent;
        }
    }
    g_clear_pointer(&walk->is_start, g_free);
    return spans_of(walk, parents);
}

/* Paths that end in a trap or an abort do not count, so a cast holds before its assertion too. */
static struct tree_span *postdominators(const struct flow_graph *graph)
{
    struct block_walk walk = walk_new(graph, true);

    for (uint32_t i = 0; i < graph->block_count; i++) {
        enum block_exit exit = graph->blocks[i].exit;
        walk.is_start[i] = exit == EXIT_RETURN || exit == EXIT_TAIL_CALL || exit == EXIT_UNRESOLVED;
        if (walk.is_start[i])
            search(&walk, i);
    }
    reverse(walk.blocks, walk.count);

    struct tree_span *tree = dominator_tree(&walk);
    g_free(walk.blocks);
    g_free(walk.ranks);
    g_free(walk.roots);
    return tree;
}

void pl_block_order_init(struct block_order *order, const struct flow_graph *graph)
{
    struct block_walk walk = walk_new(graph, false);

    for (uint32_t i = 0; i <= graph->block_count; i++) {
        uint32_t start = i ? i - 1 : graph->entry_block, before = walk.count;

        walk.is_start[start] |= walk.roots[start] == UNSEEN;
        search(&walk, start);
        reverse(walk.blocks + before, walk.count - before);
    }
    *order = (struct block_order){walk.blocks, walk.ranks, walk.roots, dominator_tree(&walk),
                                  postdominators(graph)};
}

void pl_block_order_clear(struct block_order *order)
{
    g_free(order->blocks);
    g_free(order->ranks);
    g_free(order->roots);
    g_free(order->dominators);
    g_free(order->postdominators);
}
