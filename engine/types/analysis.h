/*
 * The analysis of one function, which has two halves.
 *
 * The first knows nothing of types. It follows registers and stack slots over the whole graph, to a
 * fixed point, and gives each value as an origin plus a constant (values.c, transfer.c, track.c).
 *
 * The second attaches claims to origins: "this, plus so much, points to that type" (claims.c). All
 * copies of a pointer share its origin, so what is learnt of one holds for the others, before and
 * after. An access takes the best of the claims that hold where it is (resolve.c, container.c).
 */
#ifndef PLUMBLINE_ENGINE_TYPES_ANALYSIS_H
#define PLUMBLINE_ENGINE_TYPES_ANALYSIS_H

#include "engine/flow/graph.h"
#include "engine/types/dominators.h"
#include "engine/types/locations.h"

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
    FIXED_ORIGINS,

    ORIGIN_ENTRY = FIXED_ORIGINS, /* what a register held on entry */
    ORIGIN_STACKED,               /* what a word of the caller's frame did */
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
struct spread {
    uint64_t stride;
    uint64_t step;  /* the stride of its finest term, as of j in a[i][j] */
    uint64_t leap;  /* and of its coarsest, as of i */
    uint64_t start; /* what its terms start from, which is already in the offset */
    bool is_open;   /* a term has no known start, so a[i - 1] may look like what lies before a */
};

struct series {
    struct value value;
    struct spread spread;
    bool is_stepped; /* the multiple starts at 0, as in a loop, rather than being an index */
};

/* How firmly a claim holds at an instruction. */
enum __attribute__((packed)) standing {
    STANDING_ELSEWHERE, /* it was made on some other path */
    STANDING_LATER,     /* every path from here leads to it */
    STANDING_EARLIER,   /* every path to here passes it */
    STANDING_DEFINED,   /* it comes from where the value came from */
    STANDING_NAMED,     /* earlier, and by a variable */
    STANDING_LIVE,      /* a variable holds the value here */
};

/* What an address refers to. Without a type, reason says why. */
struct referent {
    const struct pl_type *type;
    int64_t offset;
    struct spread spread;            /* yet to be added to the offset */
    const struct pl_type *follower;  /* what comes after a scalar, if not more of the same */
    const char *name;                /* of a variable, a member or a function, or NULL */
    const struct location *location; /* of the variable, in place of its name */
    enum pl_type_source source;
    enum pl_type_reason reason;
    enum standing standing;
    uint16_t depth;  /* of the variable's scope */
    bool is_alone;   /* it is not known to have neighbours of its type */
    bool is_choice;  /* the offset is only the lowest of several members' */
    bool is_hint;    /* it comes from a weak claim */
    bool is_storage; /* the type is that of the memory, not of a pointer to it */
};

/* That origin + offset is the address of a type. */
struct claim {
    int64_t offset;
    const struct pl_type *type;
    const struct location *location; /* NULL unless a variable makes it */
    const char *name;
    uint32_t instruction;
    uint32_t next; /* another of the same origin, plus 1, or 0 */
    enum pl_type_source source;
    bool is_weak; /* it counts only where there is nothing else */
};

struct origin {
    enum origin_kind kind;
    bool keeps_pointer;   /* a mask that clears only the bits of a tag */
    bool is_thread_local; /* of an import */
    bool is_wanted;       /* some access depends on what it points to */
    bool is_busy;
    bool has_inputs, has_series;
    bool is_series_far; /* it passes over earlier joins, of which more may be known */
    uint8_t round;      /* in which definition was last worked out */
    uint16_t place;     /* of an entry or a join: a register, or register_count + a slot */
    uint16_t claim_count;
    uint32_t instruction;
    uint32_t claims, steps; /* the head of each chain, plus 1 */
    uint32_t first_input, input_count;
    struct value a, b;
    int64_t factor;
    const char *symbol;
    struct series series;
    uint64_t step;              /* by which a loop that starts from it goes on, or 0 */
    struct referent definition; /* what it points to, by where it came from */
};

/* A load, a store, a call or a return, with the values that it met. */
struct step {
    const struct pl_op *op;
    uint32_t instruction;
    uint32_t next;        /* another access through the same origin, plus 1, or 0 */
    uint32_t arguments;   /* of a call: where its registers and stack words start in values */
    struct value address; /* or the target of a call */
    struct value value;   /* loaded, stored or returned */
    bool is_typed;        /* it has needed no container */
    bool is_settled;      /* it has made its claims */
    /* What was known of its address when it last did, and when a container was last looked for. */
    uint16_t seen_claims;
    const struct pl_type *seen_type, *seen_inner;
};

enum {
    MAX_STACK_ARGUMENTS = 8,
    /* Stack at an unknown distance from the rest, after alignment or alloca, is put this far down.
     */
    DETACHED_STACK = -(1 << 27),
    DETACHED_SPAN = 1 << 20,
};

struct analysis {
    struct pl_image *image;
    const struct pl_arch *arch;
    struct flow_graph *graph;
    struct block_order order;
    Dwarf_Die *unit, *function; /* NULL without debug info */
    struct variables variables;
    bool has_frame_base;
    int64_t frame_base;

    GArray *origins;
    GArray *steps;  /* in an order in which blocks come after their dominators */
    GArray *values; /* the inputs of joins, and the arguments of calls */
    GArray *claims;
    GArray *locals;     /* struct claim: the variables in the frame */
    GPtrArray *indexed; /* the structs that it treats as elements of arrays */
    uint8_t round;

    unsigned place_count;
    struct value *exits; /* place_count for each block: what is held at its end */
};

static inline struct origin *origin_of(const struct analysis *analysis, uint32_t index)
{
    return &g_array_index(analysis->origins, struct origin, index);
}

static inline struct value value_plus(struct value value, int64_t offset)
{
    return (struct value){(int64_t)((uint64_t)value.offset + (uint64_t)offset), value.origin};
}

static inline bool value_equal(struct value a, struct value b)
{
    return a.origin == b.origin && a.offset == b.offset;
}

static inline bool step_is_access(const struct step *step)
{
    return step->op->kind == PL_OP_LOAD || step->op->kind == PL_OP_STORE;
}

static inline uint64_t analysis_address(const struct analysis *analysis, uint32_t instruction)
{
    return analysis->graph->instructions[instruction].address;
}

/* Takes over the function's graph, which may be NULL. Returns NULL, with a reason, if the function
 * cannot be analysed. */
struct analysis *pl_analysis_new(struct pl_image *image, const struct function *function,
                                 struct flow_graph *graph, enum pl_type_reason *reason);
void pl_analysis_free(struct analysis *analysis);

#endif
