/* What registers and stack slots hold at one point, and how an instruction changes that. */
#ifndef PLUMBLINE_ENGINE_TYPES_VALUES_STATE_H
#define PLUMBLINE_ENGINE_TYPES_VALUES_STATE_H

#include "engine/types/values/arithmetic.h"
#include "engine/types/values/runtime.h"

/* A word of the frame that is loaded or stored whole. */
struct frame_word {
    int64_t offset;
    bool escapes; /* its address is handed on, so a call may change it */
};

/* What a register holds if a condition held when it was last written, and what it holds if not. */
struct guard {
    enum pl_condition condition;
    pl_reg flags;
    struct value taken, skipped;
};

struct value_state {
    struct dataflow *dataflow;
    const struct runtime *runtime;
    uint32_t at; /* the instruction */

    struct value places[MAX_PLACES]; /* registers, and then slots */
    struct value temporaries[PL_REG_LIMIT - PL_MAX_REGS];
    struct guard guards[PL_MAX_REGS];
    uint64_t guarded;

    /* A slot that is met for the first time is followed from the next pass on. */
    struct frame_word slots[MAX_SLOTS];
    unsigned slot_count, slot_limit;
    GHashTable *slot_numbers; /* an offset, to its slot plus 1 */
    GHashTable *escaped;      /* the offsets whose addresses are handed on */
    GHashTable *frame_bases;  /* what the frame base's register held, to how often it was used so */
};

/* What a register holds, under an origin of its own if nothing is known. */
struct value pl_state_read(struct value_state *state, pl_reg reg);

/* What the word at an address in the frame holds; ORIGIN_NOTHING if that is not followed. */
struct value pl_state_slot(struct value_state *state, struct value address);

/* Sets the register that the CFI finds the frame by at an address, if there is CFI. */
void pl_state_find_frame(struct value_state *state, uint64_t address);

/* Narrows a copy of the places to the case in which a branch is taken, or is not. */
void pl_state_assume(const struct value_state *state, const struct pl_op *branch, bool is_taken,
                     struct value *places);

/* Runs the instruction state->at, and records its effects. */
void pl_state_run(struct value_state *state);

/* DWARF's frame address, as an offset from ORIGIN_FRAME. */
static inline int64_t frame_address_offset(const struct pl_arch *arch)
{
    return (arch->link ? 0 : arch->word_size) + arch->cfa_bias;
}

/* Runs all of the function to a fixed point, and notes its variables' bindings. Fails if it is too
 * large. */
bool pl_track_values(struct dataflow *dataflow);

#endif
