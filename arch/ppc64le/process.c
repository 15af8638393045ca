/* The kernel's struct user_pt_regs. */
#include "arch/process.h"
#include "arch/ppc64le/registers.h"

#include <elf.h>

static const struct pl_core_words general[] = {
    {0, 33, POWER_R0, 0},                             /* r0 to r31, and nip */
    {33, 1, PL_NO_REG, UINT64_C(0x800000000000d033)}, /* msr: 64-bit, user, little-endian */
    {35, 1, POWER_CTR, 0},
    {36, 1, POWER_LR, 0},
    {0},
};

/* Without vector registers, gdb 16 takes a vdso's rules for those as rules for the general ones. */
static const struct pl_core_words vectors[] = {{0}};

const struct pl_process pl_process_ppc64le = {
    .notes = {{"CORE", NT_PRSTATUS, 48, general}, {"LINUX", NT_PPC_VMX, 68, vectors}},
    .context_registers = 232,
};
