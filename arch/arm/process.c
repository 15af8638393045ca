/* The kernel's struct pt_regs. */
#include "arch/process.h"
#include "arch/arm/registers.h"

#include <elf.h>

/* r0 to r15, and cpsr. */
static const struct pl_core_words general[] = {{0, 17, A32_R0, 0}, {0}};

const struct pl_process pl_process_arm = {
    .notes = {{"CORE", NT_PRSTATUS, 18, general}},
    .context_registers = 32,
};
