/* Makes the graphs of a list of functions on another thread, a little ahead of their use. */
#ifndef PLUMBLINE_ENGINE_FLOW_PREFETCH_H
#define PLUMBLINE_ENGINE_FLOW_PREFETCH_H

#include "engine/flow/graph.h"

/* graph is that of pl_graph_new() for GRAPH_WHOLE, and is the visitor's to free. */
typedef void graph_visitor(struct pl_image *image, const struct function *function,
                           struct flow_graph *graph);

/* Calls visit on this thread for each of an array of struct function, in order. */
void pl_visit_graphs(struct pl_image *image, const GArray *functions, graph_visitor *visit);

#endif
