/* Runs neutral operations on what is known of registers and memory. */
#ifndef PLUMBLINE_ENGINE_FLOW_MACHINE_H
#define PLUMBLINE_ENGINE_FLOW_MACHINE_H

#include "engine/flow/graph.h"
#include "engine/flow/value.h"

enum {
    MAX_CELLS = 20,
};

/* The outcome of comparing the number of that name with a constant. */
struct comparison {
    uint32_t name; /* 0 if nothing is known */
    uint32_t limit;
    bool is_unsigned;
    bool is_swapped; /* the constant came first */
};

/* Memory at an offset from the number named base, or from 0. */
struct memory_cell {
    int64_t offset;
    uint32_t base;
    uint16_t size;
    bool in_frame;
    struct flow_value value;
};

/* Only the first flow_state_size() bytes of a state need to be kept between instructions. */
struct flow_state {
    struct comparison comparisons[PL_FLAGS_COUNT + PL_TEMP_COUNT];
    unsigned cell_count;
    struct memory_cell cells[MAX_CELLS]; /* oldest first */
    struct flow_value registers[PL_REG_LIMIT];
};

enum address_use {
    ADDRESS_MADE,     /* put in a register or in memory */
    ADDRESS_ADDED_TO, /* the base of another */
    ADDRESS_ACCESSED,
    ADDRESS_INDEXED, /* the start of an array that is accessed */
};

struct flow_machine {
    struct pl_image *image;
    const struct pl_arch *arch;
    GPtrArray *arena;
    pl_reg global_pointer;
    uint64_t global_value;
    /* If set, hears of each known address in the image that an operation handles. size is that of
     * an access. */
    void (*observe)(void *data, uint64_t address, enum address_use use, unsigned size);
    void *observer;
};

void flow_machine_init(struct flow_machine *machine, struct pl_image *image);
void flow_machine_clear(struct flow_machine *machine);

size_t flow_state_size(const struct flow_machine *machine);

/* Nothing is known but the global pointer. */
void flow_state_init(const struct flow_machine *machine, struct flow_state *state);

/* Whether the stack pointer is known to be where it was at the start, and known not to be. */
bool flow_state_frame_is_gone(const struct flow_machine *machine, const struct flow_state *state);
bool flow_state_frame_is_live(const struct flow_machine *machine, const struct flow_state *state);

/* Runs an instruction, and the callee of a call. serial is below MAX_GRAPH_INSTRUCTIONS, and tells
 * it from the others that run on this state. Returns where it passes control, if it does. */
struct flow_value flow_step(const struct flow_machine *machine, struct flow_state *state,
                            const struct flow_instruction *instruction, uint32_t serial);

/* Learns that a condition holds of a comparison; the first says whether that would teach anything.
 */
bool flow_would_narrow(const struct flow_state *state, enum pl_condition condition, pl_reg flags);
void flow_assume(const struct flow_machine *machine, struct flow_state *state,
                 enum pl_condition condition, pl_reg flags);

/* Makes into, the state at the start of a block, cover other. Returns whether it changed. */
bool flow_state_join(const struct flow_machine *machine, struct flow_state *into,
                     const struct flow_state *other, uint32_t block);

/* The address of the one word that a value was loaded from, or 0. */
uint64_t flow_value_slot(const struct flow_machine *machine, const struct flow_value *value);

/* A view of a decoded instruction, which lasts as long as that does. */
static inline struct flow_instruction flow_view(const struct pl_instruction *instruction)
{
    return (struct flow_instruction){.address = instruction->address,
                                     .ops = instruction->ops,
                                     .text = instruction->text,
                                     .size = instruction->size,
                                     .op_count = instruction->op_count,
                                     .decoded = instruction->decoded};
}

#endif
