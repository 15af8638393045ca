/* The guest's registers, through the official interface or through QEMU 7.2's exports. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_REGISTERS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_REGISTERS_H

#include "arch/arch.h"

#include <glib.h>

/* One thread's view. All of it must be used from that thread's instruction callback. */
struct guest_registers {
    uint64_t known; /* a bit for each register that can be read */
    /* Where QEMU 7.2 keeps a register, if that is known, and the mask of its bits. */
    struct register_place {
        void *address;
        uint64_t mask;
    } places[PL_MAX_REGS];
    GByteArray *buffer;
    void *cpu;
    void *handles[PL_MAX_REGS];
};

/* Fails the plugin if some general register cannot be read. */
void registers_init(struct guest_registers *registers, unsigned cpu);
void registers_clear(struct guest_registers *registers);

/* Makes known the register that exists only with one of the capabilities in AT_HWCAP. */
void registers_allow(struct guest_registers *registers, uint64_t capabilities);

uint64_t registers_ask(struct guest_registers *registers, pl_reg reg);

/* The pc is not among the known ones: QEMU keeps it up to date only when it must. */
static inline uint64_t registers_read(struct guest_registers *registers, pl_reg reg)
{
    const struct register_place *place = &registers->places[reg];
    uint64_t value;

    if (!place->address)
        return registers_ask(registers, reg);
    memcpy(&value, place->address, sizeof(value));
    return value & place->mask;
}

static inline bool registers_has_place(const struct guest_registers *registers, pl_reg reg)
{
    return registers->places[reg].address != NULL;
}

/* Only a register that has a place can be written. */
void registers_write(struct guest_registers *registers, pl_reg reg, uint64_t value);

#endif
