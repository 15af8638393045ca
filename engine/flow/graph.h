/*
 * Control flow: a function's instructions, basic blocks and edges.
 *
 * Addresses are link-time ones without mode bits, unless they are called pointers. Nothing here
 * may be called on an image whose arch is NULL.
 */
#ifndef PLUMBLINE_ENGINE_FLOW_GRAPH_H
#define PLUMBLINE_ENGINE_FLOW_GRAPH_H

#include "arch/ops.h"
#include "engine/image/symbols.h"

enum {
    MAX_GRAPH_INSTRUCTIONS = 1 << 20,
};

struct code_range {
    uint64_t start, end;
};

/* Where a function's code lies. A caller may fill one in with any range, and no fragments. */
struct function {
    uint64_t entry;
    uint8_t mode;                /* the mode bits of a pointer to the entry */
    const struct symbol *symbol; /* NULL if it has none */
    struct code_range body;      /* holds the entry */
    /* The struct code_range that the compiler split off, such as f.cold, in order; or NULL. */
    const GArray *fragments;
};

static inline unsigned function_range_count(const struct function *function)
{
    return 1 + (function->fragments ? function->fragments->len : 0);
}

static inline struct code_range function_range(const struct function *function, unsigned index)
{
    return index ? g_array_index(function->fragments, struct code_range, index - 1)
                 : function->body;
}

/* The function that holds address: by its symbol, with its fragments joined, or else by its frame
 * description. Without symbols, a fragment looks like a function of its own. */
bool pl_function_at(struct pl_image *image, uint64_t address, struct function *function);

/* The same for a code symbol, or for the function that it is a fragment of. */
void pl_function_of_symbol(struct pl_image *image, const struct symbol *symbol,
                           struct function *function);

/* The end of the function's range that holds address, or 0 if none does. */
uint64_t pl_function_range_end(const struct function *function, uint64_t address);

static inline bool pl_function_holds(const struct function *function, uint64_t address)
{
    return pl_function_range_end(function, address) != 0;
}

struct flow_instruction {
    uint64_t address;
    const struct pl_op *ops;
    const char *text;
    /* Where its branch or call goes, if that is one known address: a code pointer, or 0. It is also
     * set where the address is built in a register first. */
    uint64_t target;
    /* For a branch or a call through a word at a known address, such as a GOT entry: that address,
     * or 0. See pl_image_word(). */
    uint64_t slot;
    /* The address in the image that it accesses or builds, where that is known, or 0. It is filled
     * in only for GRAPH_ANNOTATED. */
    uint64_t referent;
    uint64_t landing_pad; /* where an exception from its call lands, or 0 */
    uint32_t block;
    uint32_t jump_sources;  /* direct branches in this graph that lead here, reachable or not */
    uint32_t table_sources; /* indirect branches whose table leads here, each once */
    uint8_t size;
    uint8_t op_count;
    uint8_t mode;
    bool decoded;
};

enum __attribute__((packed)) edge_kind {
    EDGE_FALL_THROUGH,
    EDGE_BRANCH,      /* taken; its condition is that of the block's last operation */
    EDGE_TABLE,       /* from an indirect branch */
    EDGE_LANDING_PAD, /* from a call that throws; only preserved registers survive it */
};

struct flow_edge {
    uint32_t from, to; /* blocks */
    enum edge_kind kind;
};

/* How a block's last instruction leaves the function. If that instruction is conditional, the block
 * has a fall-through edge as well. */
enum __attribute__((packed)) block_exit {
    EXIT_NONE,
    EXIT_RETURN,
    /* A branch out of the ranges, or through a pointer that comes from no table of this function.
     * The instruction's target and slot say where, if that is known. */
    EXIT_TAIL_CALL,
    EXIT_NORETURN_CALL,
    EXIT_TRAP,
    EXIT_UNRESOLVED, /* an indirect branch that may stay in the function; it has no edges */
    EXIT_RUNS_OFF,   /* it would go on past the end of its range, or into data */
};

/* A call ends a block only if it never returns or has a landing pad. */
struct flow_block {
    uint32_t first, count; /* instructions */
    uint32_t successor_count, predecessor_count;
    const struct flow_edge *successors, *predecessors;
    enum block_exit exit;
    bool reachable; /* from the entry, by edges of any kind */
};

/* Instructions and blocks are in order of address. Literal pools and inline tables are in neither.
 * Instructions overlap only where a branch goes into the middle of one, as past a lock prefix. */
struct flow_graph {
    struct function function;
    uint32_t instruction_count, block_count;
    uint32_t entry_block;
    const struct flow_instruction *instructions;
    const struct flow_block *blocks;
};

enum graph_scope {
    GRAPH_WHOLE,     /* all the code in the ranges, padding included */
    GRAPH_REACHABLE, /* only what the entry leads to, at a cost that does not grow with the ranges
                      */
    GRAPH_ANNOTATED, /* the whole, with referents and texts */
};

/* Returns NULL if the entry is not code, or past MAX_GRAPH_INSTRUCTIONS. The image must outlast
 * the graph. Graphs are not cached. */
struct flow_graph *pl_graph_new(struct pl_image *image, const struct function *function,
                                enum graph_scope scope);
void pl_graph_free(struct flow_graph *graph);

/* The instruction that starts at address, or else one that covers it, or NULL. */
const struct flow_instruction *pl_graph_instruction_at(const struct flow_graph *graph,
                                                       uint64_t address);

/* The operation by which the instruction passes control on, or NULL if it just falls through. */
static inline const struct pl_op *flow_transfer(const struct flow_instruction *instruction)
{
    if (instruction->op_count == 0)
        return NULL;
    const struct pl_op *last = &instruction->ops[instruction->op_count - 1];
    return last->kind >= PL_OP_BRANCH ? last : NULL;
}

#endif
