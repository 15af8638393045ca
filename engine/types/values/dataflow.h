/*
 * What the registers and stack slots of one function hold, with no regard to types.
 *
 * They are followed over the whole graph, to a fixed point, and each value is given as an origin
 * plus a constant. All copies and spills of a pointer therefore share one origin.
 */
#ifndef PLUMBLINE_ENGINE_TYPES_VALUES_DATAFLOW_H
#define PLUMBLINE_ENGINE_TYPES_VALUES_DATAFLOW_H

#include "engine/flow/graph.h"
#include "engine/types/model/locations.h"
#include "engine/types/values/dominators.h"

enum __attribute__((packed)) origin_kind {
    /* There is one origin of each of these kinds, and its index is its kind. */
    ORIGIN_NOTHING, /* never set, or lost at a call */
    ORIGIN_NUMBER,  /* zero */
    ORIGIN_IMAGE,   /* link-time address zero */
    ORIGIN_FRAME,   /* the stack pointer on entry */
    ORIGIN_THREAD,  /* the thread pointer */
    ORIGIN_BLOCK,   /* the image's thread-local block */
    ORIGIN_CPU,     /* link-time address zero, in this processor's copy of the per-cpu data */
    ORIGIN_CANARY,
    ORIGIN_CHANGED, /* a slot that a call may have written, until it is next read */
    FIXED_ORIGINS,

    ORIGIN_ENTRY = FIXED_ORIGINS, /* what a register held on entry */
    ORIGIN_STACKED,               /* what the word of the caller's frame at offset factor did */
    ORIGIN_OPAQUE,
    ORIGIN_LOAD,
    ORIGIN_RESULT,
    ORIGIN_IMPORT, /* the address of a symbol */
    ORIGIN_SCALED, /* a * factor */
    ORIGIN_MASKED, /* a with some bits cleared, and a multiple of factor */
    ORIGIN_SUM,    /* a + b * factor, which is 1 or -1 */
    ORIGIN_CHOICE, /* a or b */
    ORIGIN_JOIN,   /* whatever a register or slot holds on the ways into a block */
};

struct value {
    int64_t offset;
    uint32_t origin;
};

/* What is added at run time: some multiple of stride, which is 0 if nothing is. */
struct indexing {
    uint64_t stride;
    uint64_t inner_stride; /* the stride of its finest term, as of j in a[i][j] */
    uint64_t outer_stride; /* and of its coarsest, as of i */
    uint64_t start;        /* what its terms start from, which is already in the offset */
    /* The terms that take only a few values, as one that picks left or right, add up to a multiple
     * of choice_stride that is at most choice_span. */
    uint32_t choice_stride, choice_span;
    bool is_unbounded; /* there are other terms */
    bool is_open;      /* a term has no known start, so a[i - 1] may look like what lies before a */
};

/* Whether it chooses between places that are not all the same in objects of that size. */
static inline bool chooses_within(struct indexing indexing, int64_t size)
{
    return indexing.choice_stride && size && indexing.choice_stride % size;
}

struct series {
    struct value value;
    struct indexing indexing;
    bool is_stepped; /* the multiple starts at 0, as in a loop, rather than being an index */
};

struct origin {
    enum origin_kind kind;
    bool keeps_pointer;   /* a mask that clears only the bits of a tag */
    bool is_thread_local; /* of an import */
    bool has_inputs, has_series;
    bool is_adding_up;
    bool is_series_far; /* it passes over earlier joins, of which more may be known */
    uint16_t place;     /* of an entry or a join: a register, or register_count + a slot */
    uint32_t instruction;
    uint32_t accesses; /* the last effect that loads or stores through it, plus 1, or 0 */
    uint32_t first_input, input_count;
    uint32_t comparison; /* the first instruction that compares it with another pointer, plus 1 */
    int32_t compared;    /* what is added to it there */
    /* Of a join that is no series, taken as an integer; the stride is 0 until it is worked out. */
    uint32_t shared_start, shared_stride;
    struct value a, b; /* of a load, a is its address; of a mask, b is its bits */
    int64_t factor;
    const char *symbol;
    struct series series;
};

/* One of the values of a join or a choice. */
struct join_input {
    struct value value;
    uint32_t instruction; /* the last on a way by which it comes in */
};

/* A load, a store, a call or a return, with the values that it met. */
struct effect {
    const struct pl_op *op;
    uint32_t instruction;
    uint32_t next;        /* another access through the same origin, plus 1, or 0 */
    uint32_t arguments;   /* of a call: where its registers and stack words start in values */
    struct value address; /* or the target of a call */
    struct value value;   /* loaded, stored or returned */
};

/* What a variable's location comes to, from an instruction on. */
struct binding {
    const struct location *location;
    uint32_t instruction;
    struct value value;
    struct value word; /* what is held there, if a location list names a slot that is followed */
};

enum {
    MAX_STACK_ARGUMENTS = 8,
    MAX_SLOTS = 464, /* further words of a frame are not followed */
    MAX_PLACES = PL_MAX_REGS + MAX_SLOTS,
    /* Stack at an unknown distance from the rest, after alignment or alloca, is put this far down.
     */
    DETACHED_STACK = -(1 << 27),
    DETACHED_SPAN = 1 << 20,
};

struct dataflow {
    struct pl_image *image;
    const struct pl_arch *arch;
    struct flow_graph *graph;
    struct block_order order;
    Dwarf_Die *unit, *function; /* NULL without debug info */
    struct variables variables;
    bool has_frame_base;
    int64_t frame_base;

    GArray *origins;
    GArray *effects;  /* in an order in which blocks come after their dominators */
    GArray *bindings; /* in the same order */
    GArray *values;   /* the arguments of calls */
    GArray *inputs;   /* struct join_input */

    unsigned place_count;
    /* Rows of place_count: what is held at the end of each block. A block that writes registers
     * under a condition and then branches has another row for the branch. */
    struct value *exits;
    uint32_t *branch_rows, row_count;
};

static inline struct value *exit_row(const struct dataflow *dataflow, uint32_t row)
{
    return &dataflow->exits[(size_t)row * dataflow->place_count];
}

static inline const struct value *held_along(const struct dataflow *dataflow,
                                             const struct flow_edge *edge)
{
    return exit_row(dataflow,
                    edge->kind == EDGE_BRANCH ? dataflow->branch_rows[edge->from] : edge->from);
}

static inline struct origin *origin_of(const struct dataflow *dataflow, uint32_t index)
{
    return &g_array_index(dataflow->origins, struct origin, index);
}

static inline struct value value_plus(struct value value, int64_t offset)
{
    return (struct value){(int64_t)((uint64_t)value.offset + (uint64_t)offset), value.origin};
}

static inline bool value_equal(struct value a, struct value b)
{
    return a.origin == b.origin && a.offset == b.offset;
}

static inline bool effect_is_access(const struct effect *effect)
{
    return effect->op->kind == PL_OP_LOAD || effect->op->kind == PL_OP_STORE;
}

/* What a call passes in a register, or in the word on the stack that is index - register_count. */
static inline struct value passed_value(const struct dataflow *dataflow, const struct effect *call,
                                        unsigned index)
{
    return g_array_index(dataflow->values, struct value, call->arguments + index);
}

/* The same, by position among the words that the calling convention passes. */
static inline struct value passed_argument(const struct dataflow *dataflow,
                                           const struct effect *call, unsigned position)
{
    const struct pl_arch *arch = dataflow->arch;
    return passed_value(dataflow, call,
                        arch->arguments[0] ? arch->arguments[position]
                                           : arch->register_count + position);
}

static inline bool effect_is_call(const struct effect *effect)
{
    return effect->op->kind == PL_OP_CALL || effect->op->kind == PL_OP_BRANCH;
}

static inline uint64_t instruction_address(const struct dataflow *dataflow, uint32_t instruction)
{
    return dataflow->graph->instructions[instruction].address;
}

/* Takes over the function's graph, which may be NULL. Returns NULL, with a reason, if the function
 * cannot be analysed. */
struct dataflow *pl_dataflow_new(struct pl_image *image, const struct function *function,
                                 struct flow_graph *graph, enum pl_type_reason *reason);
void pl_dataflow_free(struct dataflow *dataflow);

#endif
