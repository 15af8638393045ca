/* The kernel's s390_regs and s390_fp_regs. */
#include "arch/process.h"
#include "arch/s390x/registers.h"

#include <elf.h>

static const struct pl_core_words general[] = {
    {0, 1, PL_NO_REG, UINT64_C(0x0705000180000000)}, /* the PSW's mask: user, 64-bit addresses */
    {1, 1, S390_PC, 0},
    {2, 16, S390_R0, 0},
    {0},
};

static const struct pl_core_words floating[] = {{1, 16, S390_F0, 0}, {0}};

const struct pl_process pl_process_s390x = {
    .notes = {{"CORE", NT_PRSTATUS, 27, general}, {"CORE", NT_FPREGSET, 17, floating}},
    .context_registers = 40,
};
