/* Where Linux puts a thread's registers for other programs to read: in a core file and in a
 * ucontext_t. Each architecture's folder defines pl_process_NAME. */
#ifndef PLUMBLINE_ARCH_PROCESS_H
#define PLUMBLINE_ARCH_PROCESS_H

#include "arch/arch.h"

/* Words of a note, from the one at index on, that hold consecutive registers. With PL_NO_REG, each
 * holds the constant. */
struct pl_core_words {
    uint8_t index;
    uint8_t count;
    pl_reg first;
    uint64_t constant;
};

/* Words that are not listed are 0. */
struct pl_core_note {
    const char *owner;
    uint32_t type;
    uint8_t size;                      /* in words; for NT_PRSTATUS, of its pr_reg alone */
    const struct pl_core_words *words; /* ends with a count of 0 */
};

struct pl_process {
    struct pl_core_note notes[5]; /* NT_PRSTATUS first; the list ends with a NULL owner */
    uint64_t capabilities;        /* the bits of AT_HWCAP by which debuggers read those notes */
    /* Where in a ucontext_t the block starts that each register's signal_slot is an offset in. */
    uint16_t context_registers;
};

const struct pl_process *pl_process_of(const struct pl_arch *arch);

#endif
