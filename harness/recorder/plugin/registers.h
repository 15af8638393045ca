/* Reading the guest's registers, through the official API or through QEMU 7.2's exports. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_REGISTERS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_REGISTERS_H

#include "arch/arch.h"

#include <glib.h>

/* One thread's view. All of it must be used from that thread's instruction callback. */
struct registers {
    GByteArray *buffer;
    void *cpu;
    void *handles[PL_MAX_REGS];
    const uint8_t *state; /* QEMU 7.2's block of general registers */
    uint64_t known;       /* a bit for each register that can be read */
};

bool registers_have_official_api(void);

/* Fails the plugin if some register that a sample holds cannot be read. */
void registers_init(struct registers *registers, unsigned cpu);
void registers_clear(struct registers *registers);

/* The pc is not among the known ones: QEMU keeps it up to date only when it must. */
uint64_t registers_read(struct registers *registers, pl_reg reg);

#endif
