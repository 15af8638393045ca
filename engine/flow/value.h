/* What is known of a value, as far as it takes to tell where an indirect branch goes. */
#ifndef PLUMBLINE_ENGINE_FLOW_VALUE_H
#define PLUMBLINE_ENGINE_FLOW_VALUE_H

#include "arch/ops.h"

#include <glib.h>

enum {
    MAX_TABLE_ENTRIES = 1 << 16,
    MAX_CHOICES = 16,
};

/* A number is below count, unless that is 0. A firm bound is one that the code checked; any other
 * only follows from a mask or a width, and the table that it indexes may well be shorter. */
struct bound {
    uint32_t count;
    bool firm;
};

/* A load from address + stride * index. With a stride of 0 it is the load of one known word. */
struct table_read {
    uint64_t address; /* 0 if there was no such load */
    struct bound index;
    uint8_t stride;
    uint8_t size;
    bool is_signed;
};

/* offset + scale * X, where X is a number that is known only by its name, its bound and the table
 * that it was read from. A bound that is learnt of X holds for every value of the same name. */
struct flow_value {
    int64_t offset;
    int64_t scale; /* 0 for a constant */
    struct table_read table;
    const struct choices *choices; /* if set, the value is one of these */
    struct bound bound;
    uint32_t name;
    bool is_address; /* offset is an address in the image */
    bool is_frame;   /* X is a stack pointer */
    bool is_sum;     /* of two unknown values, which no function pointer is */
    bool is_stale;   /* a call may have changed it, so code that follows is unlikely to use it */
};

struct choices {
    unsigned count;
    struct flow_value values[]; /* none has choices itself */
};

static inline struct flow_value value_unknown(uint32_t name)
{
    return (struct flow_value){.scale = 1, .name = name};
}

static inline struct flow_value value_constant(uint64_t number, bool is_address)
{
    return (struct flow_value){.offset = (int64_t)number, .is_address = is_address};
}

static inline bool value_is_constant(const struct flow_value *value)
{
    return value->scale == 0;
}

/* Whether it is X itself. */
static inline bool value_is_bare(const struct flow_value *value)
{
    return value->scale == 1 && value->offset == 0;
}

static inline unsigned value_choice_count(const struct flow_value *value)
{
    return value->choices ? value->choices->count : 1;
}

static inline const struct flow_value *value_choice(const struct flow_value *value, unsigned index)
{
    return value->choices ? &value->choices->values[index] : value;
}

/* In what follows, name is for a result that is a new unknown, and the arena keeps choices. */

/* The result of an operation from PL_OP_COPY to PL_OP_XOR. */
struct flow_value flow_value_compute(const struct pl_op *op, const struct flow_value *a,
                                     const struct flow_value *b, uint32_t name, GPtrArray *arena);

/* One of count values, which have no choices. */
struct flow_value flow_value_among(const struct flow_value *values, unsigned count, uint32_t name,
                                   GPtrArray *arena);

/* Makes into cover other as well, and returns whether that changed it. */
bool flow_value_join(struct flow_value *into, const struct flow_value *other, uint32_t name,
                     GPtrArray *arena);

#endif
