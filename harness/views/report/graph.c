/*
 * A branch is a set of strands, each at some node of the profile. They step together, and part
 * where their names differ. Only branches above the threshold are followed, so a graph costs what
 * it shows and not what the profile holds.
 */
#include "harness/views/report/graph.h"

struct strand {
    const struct profile_node *node;
    struct weight weight;
};

struct branch {
    const struct label *label;
    struct weight weight;
    struct strand *strands;
    size_t count;
};

struct graph {
    GString *out;
    GString *margin;
    const struct graph_options *options;
    struct weight whole;
    GHashTable *weights; /* if only some samples count: node to its struct weight */
};

static void add_strand(GArray *strands, const struct profile_node *node, struct weight weight)
{
    struct strand strand = {node, weight};

    if (is_frame(node))
        g_array_append_val(strands, strand);
}

static void add_callees(const struct graph *graph, GArray *strands, const struct profile_node *node)
{
    for (const struct profile_node *child = node->child; child; child = child->sibling) {
        const struct weight *weight =
            graph->weights ? g_hash_table_lookup(graph->weights, child) : &child->total;
        if (weight)
            add_strand(strands, child, *weight);
    }
}

static GArray *step(const struct graph *graph, const struct branch *branch)
{
    GArray *next = g_array_new(FALSE, FALSE, sizeof(struct strand));

    for (const struct strand *at = branch->strands; at < branch->strands + branch->count; at++)
        if (graph->options->direction == TO_CALLERS)
            add_strand(next, at->node->parent, at->weight);
        else
            add_callees(graph, next, at->node);
    return next;
}

/* Any order will do that puts equal names together. */
static int compare_strands(const void *left, const void *right)
{
    const struct label *a = ((const struct strand *)left)->node->label;
    const struct label *b = ((const struct strand *)right)->node->label;

    return a->name != b->name ? ((uintptr_t)a->name > (uintptr_t)b->name ? 1 : -1)
                              : (int)a->kind - (int)b->kind;
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    int order = compare_weights(a->weight, b->weight);

    return order ? order : strcmp(a->label->name, b->label->name);
}

/* The branches above the threshold, heaviest first. They point into strands. */
static GArray *part(const struct graph *graph, GArray *strands)
{
    GArray *branches = g_array_new(FALSE, FALSE, sizeof(struct branch));
    struct strand *all = (struct strand *)strands->data;

    g_array_sort(strands, compare_strands);
    for (unsigned i = 0; i < strands->len;) {
        struct branch branch = {.label = all[i].node->label, .strands = &all[i]};
        for (; i < strands->len && compare_strands(branch.strands, &all[i]) == 0; i++) {
            add_weight(&branch.weight, all[i].weight);
            branch.count++;
        }
        if (percent_of(branch.weight, graph->whole) >= graph->options->threshold)
            g_array_append_val(branches, branch);
    }
    g_array_sort(branches, compare_branches);
    return branches;
}

static GString *start_line(const struct graph *graph)
{
    return g_string_append_len(graph->out, graph->margin->str, (gssize)graph->margin->len);
}

static void append_branches(struct graph *graph, GArray *strands, struct weight above, bool first);

/* Ends the line with the branch's name, and goes on below it with more margin. */
static void follow(struct graph *graph, const struct branch *branch, const char *margin)
{
    g_autoptr(GArray) next = step(graph, branch);
    size_t width = graph->margin->len;

    g_string_append(graph->out, branch->label->name);
    g_string_append(graph->out, branch->label->kind == LABEL_INLINED_FRAME ? " (inlined)\n" : "\n");
    g_string_append(graph->margin, margin);
    append_branches(graph, next, branch->weight, false);
    g_string_truncate(graph->margin, width);
}

static void append_branches(struct graph *graph, GArray *strands, struct weight above, bool first)
{
    g_autoptr(GArray) branches = part(graph, strands);
    const struct branch *all = (const struct branch *)branches->data;

    if (branches->len == 1 && all->weight.samples == above.samples) {
        if (first)
            g_string_append(start_line(graph), "|\n");
        g_string_append(start_line(graph), first ? "---" : "");
        follow(graph, all, first ? "   " : "");
        return;
    }
    for (unsigned i = 0; i < branches->len; i++) {
        bool last = i + 1 == branches->len;
        g_string_append(start_line(graph), "|\n");
        g_string_append_printf(start_line(graph), "%c--%.2f%%--", last ? ' ' : '|',
                               percent_of(all[i].weight, graph->whole));
        follow(graph, &all[i], last ? "           " : "|          ");
    }
}

/* Gives each ancestor of the row's samples their weight, and starts at the outermost frames. */
static void start_from_top(struct graph *graph, GArray *strands, const struct row *row)
{
    g_autoptr(GPtrArray) outermost = g_ptr_array_new();

    graph->weights = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (unsigned i = 0; i < row->sampled->len; i++) {
        const struct profile_node *sampled = row->sampled->pdata[i];
        for (struct profile_node *node = sampled->parent; is_frame(node); node = node->parent) {
            struct weight *weight = g_hash_table_lookup(graph->weights, node);
            if (!weight) {
                weight = g_new0(struct weight, 1);
                g_hash_table_insert(graph->weights, node, weight);
                if (!is_frame(node->parent))
                    g_ptr_array_add(outermost, node);
            }
            add_weight(weight, sampled->total);
        }
    }
    for (unsigned i = 0; i < outermost->len; i++)
        add_strand(strands, outermost->pdata[i],
                   *(struct weight *)g_hash_table_lookup(graph->weights, outermost->pdata[i]));
}

static void start_from(GArray *strands, const GPtrArray *nodes)
{
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct profile_node *node = nodes->pdata[i];
        add_strand(strands, is_frame(node) ? node : node->parent, node->total);
    }
}

void append_graph(GString *out, const struct graph_options *options, const struct tree *tree,
                  const struct row *row, bool children)
{
    struct weight weight = children ? row->children : row->self;

    if (options->direction == TO_NOWHERE ||
        percent_of(weight, tree->root->total) < options->threshold)
        return;

    g_autoptr(GArray) strands = g_array_new(FALSE, FALSE, sizeof(struct strand));
    g_autoptr(GString) margin = g_string_new("            ");
    struct graph graph = {out, margin, options, tree->root->total, NULL};
    size_t before = out->len;

    if (!children && options->direction == TO_CALLEES)
        start_from_top(&graph, strands, row);
    else
        start_from(strands, children ? row->entered : row->sampled);
    append_branches(&graph, strands, weight, true);
    if (out->len > before)
        g_string_append_c(out, '\n');
    g_clear_pointer(&graph.weights, g_hash_table_unref);
}
