/* A thread's state: the live one, or one that a signal frame has saved. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_STATE_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_STATE_H

#include "harness/recorder/plugin/memory.h"
#include "harness/recorder/plugin/registers.h"

struct state {
    uint64_t pc, sp;
    struct guest_registers *registers;
    uint64_t saved; /* where a signal frame has the registers; 0 for the live ones */
};

static inline uint64_t code_address(uint64_t pointer)
{
    return pointer & ~(guest.signature_mask | guest.mode_mask);
}

static inline uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static inline unsigned pushed_by_call(void)
{
    return guest.link ? 0 : guest.word_size;
}

static inline uint64_t state_register(const struct state *state, pl_reg reg)
{
    if (state->saved)
        return memory_word(state->saved + guest.registers[reg].signal_slot);
    return registers_read(state->registers, reg);
}

/* Where a function that has just been entered would return. */
static inline uint64_t state_return_address(const struct state *state)
{
    return guest.link ? code_address(state_register(state, guest.link)) : memory_word(state->sp);
}

/* Whether some general register points to the code at address. */
static inline bool state_holds(const struct state *state, uint64_t address)
{
    if (guest.link && state_return_address(state) == address)
        return true;
    for (pl_reg reg = 1; reg < guest.register_count; reg++)
        if (guest.registers[reg].general && code_address(state_register(state, reg)) == address)
            return true;
    return false;
}

#endif
