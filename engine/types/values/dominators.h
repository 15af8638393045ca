/* The order in which a graph's blocks are analysed, and which of them lie on all paths to which. */
#ifndef PLUMBLINE_ENGINE_TYPES_VALUES_DOMINATORS_H
#define PLUMBLINE_ENGINE_TYPES_VALUES_DOMINATORS_H

#include "engine/flow/graph.h"

/* A block's descendants in a tree are those whose first lies in its span. */
struct tree_span {
    uint32_t first, count;
};

struct block_order {
    uint32_t *blocks; /* in reverse postorder from the entry, and then from each block left over */
    uint32_t *ranks;  /* each block's place in that */
    uint32_t *roots;  /* the block from which each was found */
    struct tree_span *dominators, *postdominators;
};

void pl_block_order_init(struct block_order *order, const struct flow_graph *graph);
void pl_block_order_clear(struct block_order *order);

/* Edges from code that nothing is known to reach, such as padding, are passed over. */
static inline bool edge_counts(const struct block_order *order, const struct flow_edge *edge)
{
    return order->roots[edge->from] == order->roots[edge->to];
}

/* With dominators: whether every path to block passes ancestor. With postdominators: whether every
 * path from block to a return does. */
static inline bool tree_holds(const struct tree_span *tree, uint32_t ancestor, uint32_t block)
{
    return tree[block].first - tree[ancestor].first < tree[ancestor].count;
}

#endif
