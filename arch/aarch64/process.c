/* The kernel's struct user_pt_regs and struct user_pac_mask. */
#include "arch/process.h"
#include "arch/aarch64/registers.h"

#include <elf.h>

enum {
    NOTE_ZA = 0x40c /* NT_ARM_ZA, which older headers lack */
};

/* x0 to x30, sp and pc. */
static const struct pl_core_words general[] = {{0, 33, A64_X0, 0}, {0}};

/* The bits that hold a signature in data and in code pointers, with 48-bit addresses. */
static const struct pl_core_words masks[] = {{0, 2, PL_NO_REG, UINT64_C(0x7f) << 48}, {0}};

/* struct user_sve_header, for QEMU's vectors of 64 bytes. Its signal frames hold SVE state, and gdb
 * 13 never gets through one unless the core says that the machine has SVE. */
static const struct pl_core_words vectors[] = {
    {0, 1, PL_NO_REG, 544 | UINT64_C(544) << 32},
    {1, 1, PL_NO_REG, 64 | 64 << 16},
    {0},
};

/* struct user_za_header, for QEMU's matrix of 32 by 32 bytes, which is not in use. gdb 16 numbers
 * registers wrongly past a signal frame, unless the core and the frame agree that there is one. */
static const struct pl_core_words matrix[] = {
    {0, 1, PL_NO_REG, 16 | UINT64_C(1040) << 32},
    {1, 1, PL_NO_REG, 32 | 32 << 16},
    {0},
};

const struct pl_process pl_process_aarch64 = {
    .notes = {{"CORE", NT_PRSTATUS, 34, general},
              {"LINUX", NT_ARM_SVE, 68, vectors},
              {"LINUX", NT_ARM_PAC_MASK, 2, masks},
              {"LINUX", NOTE_ZA, 2, matrix}},
    .capabilities = 1 << 30, /* HWCAP_PACA */
    .context_registers = 184,
};
