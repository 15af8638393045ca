/*
 * A graph being built. Code is discovered from the entry and cut into blocks; values are followed
 * through those to the indirect branches, whose targets lead to more code; and so on.
 */
#ifndef PLUMBLINE_ENGINE_FLOW_BUILDER_H
#define PLUMBLINE_ENGINE_FLOW_BUILDER_H

#include "engine/flow/machine.h"

struct node {
    struct flow_instruction instruction;
    pl_context next_context;
    GArray *cases;        /* for an indirect branch: the addresses that it leads to, in order */
    enum block_exit exit; /* how it leaves the function, if it does */
    bool is_live;         /* it is part of the graph, and was not only looked at */
    bool is_leader;
    bool is_followed; /* values have been followed to it */
    uint32_t index;   /* in the graph */
};

struct stored_graph {
    struct flow_graph public;
    GArray *instructions, *blocks;
    GArray *edges, *reversed; /* in order of their source, and of their target */
    GPtrArray *storage;       /* of operations and texts */
    uint64_t first_table;     /* the lowest jump table that lies outside the code, or 0 */
};

/* Memory that is handed out in pieces, and freed all at once. */
struct arena {
    GPtrArray *blocks;
    char *spare;
    size_t spare_size;
};

enum {
    NODE_PAGE_SIZE = 256
};

/* The nodes that start in so many bytes of code. */
struct node_page {
    uint64_t number;
    struct node *nodes[NODE_PAGE_SIZE];
};

struct builder {
    struct pl_image *image;
    const struct pl_arch *arch;
    const struct function *function;
    struct stored_graph *graph;
    GHashTable *pages; /* struct node_page, by its number */
    struct node_page *last_page;
    GPtrArray *live; /* the nodes of the graph; in order after flow_cut_blocks() */
    unsigned node_count;
    struct arena scratch, kept; /* of nodes and pages; of what the graph points to */
    GPtrArray *case_lists;
    GHashTable *data; /* the address of each byte that is known to be no code */
    GArray *pending;  /* code pointers */
    bool needs_values;
    bool is_too_large;
    bool has_boundaries;
    bool needs_texts;
    bool has_data;
    bool has_runs; /* the symbols mark data and modes */
};

/* discover.c */

/* The live node at an address, or NULL. */
struct node *flow_node_at(struct builder *builder, uint64_t address);

/* Adds the code that the pending pointers lead to. */
void flow_discover(struct builder *builder);

/* Adds what is left of the ranges. With stop_at_table, it stops after an indirect branch, whose
 * table may follow, and returns true. */
bool flow_sweep(struct builder *builder, bool stop_at_table);

void flow_mark_data(struct builder *builder, uint64_t address, uint64_t size);

/* Whether an instruction could start at address. */
bool flow_may_start_at(struct builder *builder, uint64_t address);

/* Sets how a branch or call leaves the function, from its target and slot. */
void flow_classify(struct builder *builder, struct node *node);

/* blocks.c */
void flow_cut_blocks(struct builder *builder);

/* indirect.c: needs the blocks. Returns whether it learnt anything that changes them. */
bool flow_resolve(struct builder *builder);

/* tables.c and neighbours.c */

/* What the function does with addresses: each to a set of 1 << enum address_use. */
typedef GHashTable address_uses;

/* Adds to cases the addresses in the function that a branch to value may go to. Returns false if
 * value does not tell. Sets *leaves if some of its targets lie outside. */
bool flow_read_cases(struct builder *builder, const struct node *branch,
                     const struct flow_value *value, address_uses *uses, GArray *cases,
                     bool *leaves);

/* Where the first jump table of the functions after this one starts, or 0. */
uint64_t flow_next_table(struct builder *builder);

/* The labels whose address the function takes, for a computed goto. */
GArray *flow_find_labels(struct builder *builder, address_uses *uses);

static inline bool flow_is_indirect(const struct pl_op *transfer)
{
    return transfer && transfer->kind <= PL_OP_CALL && !pl_operand_is_fixed(transfer->a);
}

static inline bool flow_falls_through(const struct node *node)
{
    const struct pl_op *transfer = flow_transfer(&node->instruction);

    return !transfer || transfer->condition != PL_ALWAYS || transfer->kind == PL_OP_SYSCALL ||
           (transfer->kind == PL_OP_CALL && node->exit != EXIT_NORETURN_CALL);
}

#endif
