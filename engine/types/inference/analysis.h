/*
 * The types of one function's pointers.
 *
 * Claims are attached to the origins of the dataflow: "this, plus so much, points to that type"
 * (claims.c). All copies of a pointer share its origin, so what is learnt of one holds for the
 * others, before and after. An access takes the best of the claims that hold where it is
 * (resolve.c, container.c).
 */
#ifndef PLUMBLINE_ENGINE_TYPES_INFERENCE_ANALYSIS_H
#define PLUMBLINE_ENGINE_TYPES_INFERENCE_ANALYSIS_H

#include "engine/types/inference/locals.h"

/* How firmly a claim holds at an instruction. */
enum __attribute__((packed)) claim_strength {
    STRENGTH_ELSEWHERE, /* it was made on some other path */
    STRENGTH_LATER,     /* every path from here leads to it */
    STRENGTH_EARLIER,   /* every path to here passes it */
    STRENGTH_DEFINED,   /* it comes from where the value came from */
    STRENGTH_NAMED,     /* earlier, and by a variable */
    STRENGTH_LIVE,      /* a variable holds the value here */
};

/* What an address refers to. Without a type, reason says why. */
struct referent {
    const struct pl_type *type;
    int64_t offset;
    struct indexing indexing;        /* yet to be added to the offset */
    const struct pl_type *next_type; /* what comes after a scalar, if not more of the same */
    const char *name;                /* of a variable, a member or a function, or NULL */
    const struct location *location; /* of the variable, in place of its name */
    enum pl_type_source source;
    enum pl_type_reason reason;
    enum claim_strength strength;
    uint16_t depth;    /* of the variable's scope */
    bool is_alone;     /* it is not known to have neighbours of its type */
    bool is_in_array;  /* it is known to have them */
    bool is_choice;    /* the offset is only the lowest of several members' */
    bool is_parameter; /* the variable is one */
    bool is_hint;      /* it comes from a weak claim */
    bool is_storage;   /* the type is that of the memory, not of a pointer to it */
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
    bool is_parameter;
    bool is_weak; /* it counts only where there is nothing else */
};

/* What has been inferred of one origin. */
struct origin_facts {
    bool is_wanted; /* some access depends on what it points to */

    bool is_busy;
    uint8_t round; /* in which definition was last worked out */
    bool has_scoped_claims;
    uint16_t claim_count;
    uint16_t passed_claims;     /* how many a join had when it last passed them to its inputs */
    uint16_t version;           /* goes up with each claim and definition */
    uint32_t claims;            /* the head of their chain, plus 1 */
    uint64_t step;              /* by which a loop that starts from it goes on, or 0 */
    struct referent definition; /* what it points to, by where it came from */
};

/* How far inference has got with one effect. */
struct effect_facts {
    bool is_typed;   /* it has needed no container */
    bool is_settled; /* it has made its claims */
    /* What was known of its address when it last did, and when a container was last looked for. */
    uint16_t seen_claims;
    const struct pl_type *seen_type, *seen_inner;
};

struct type_analysis {
    struct dataflow *dataflow;
    struct pl_image *image; /* these three are the dataflow's */
    const struct pl_arch *arch;
    const struct flow_graph *graph;

    struct origin_facts *origin_facts;
    struct effect_facts *effect_facts;
    GArray *claims;
    /* The claims that count only where their variable is live, grouped by origin. */
    struct intervals scoped_claims;
    GArray *found;          /* for the look-ups in that */
    GHashTable *dispatched; /* what the values that indirect branches hand on point to */
    struct locals *locals;
    GPtrArray *indexed;     /* the structs that it treats as elements of arrays */
    GPtrArray *stepped;     /* the types to which it moves a pointer, one by one */
    GPtrArray *array_names; /* of the variables and members that it adds an index to */
    uint8_t round;
    uint8_t depth;
    bool has_asked_callers, has_asked_of_bytes;
};

static inline const char *referent_name(const struct referent *referent)
{
    return referent->location ? dwarf_diename((Dwarf_Die *)&referent->location->die)
                              : referent->name;
}

static inline struct origin_facts *facts_of(const struct type_analysis *analysis, uint32_t origin)
{
    return &analysis->origin_facts[origin];
}

static inline struct effect_facts *effect_facts_of(const struct type_analysis *analysis,
                                                   const struct effect *effect)
{
    return &analysis->effect_facts[effect - (struct effect *)analysis->dataflow->effects->data];
}

/* Takes over the function's graph, which may be NULL. Returns NULL, with a reason, if the function
 * cannot be analysed. depth is 0, or how many calls up it is from the function that is wanted. */
struct type_analysis *pl_analysis_new(struct pl_image *image, const struct function *function,
                                      struct flow_graph *graph, unsigned depth,
                                      enum pl_type_reason *reason);
void pl_analysis_free(struct type_analysis *analysis);

#endif
