/* The kernel's struct user_regs_struct. */
#include "arch/process.h"
#include "arch/riscv64/registers.h"

#include <elf.h>

/* The pc has the place of x0. */
static const struct pl_core_words general[] = {{0, 1, RV_PC, 0}, {1, 31, RV_RA, 0}, {0}};

const struct pl_process pl_process_riscv64 = {
    .notes = {{"CORE", NT_PRSTATUS, 32, general}},
    .context_registers = 176,
};
