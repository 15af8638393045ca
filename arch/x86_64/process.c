/* The order of the kernel's struct user_regs_struct. */
#include "arch/process.h"
#include "arch/x86/registers.h"

#include <elf.h>

static const struct pl_core_words general[] = {
    {0, 1, X86_R8 + 7, 0},
    {1, 1, X86_R8 + 6, 0},
    {2, 1, X86_R8 + 5, 0},
    {3, 1, X86_R8 + 4, 0},
    {4, 1, X86_BP, 0},
    {5, 1, X86_BX, 0},
    {6, 1, X86_R8 + 3, 0},
    {7, 1, X86_R8 + 2, 0},
    {8, 1, X86_R8 + 1, 0},
    {9, 1, X86_R8, 0},
    {10, 3, X86_AX, 0},
    {13, 2, X86_SI, 0},
    {15, 1, PL_NO_REG, UINT64_MAX}, /* orig_rax: in no system call */
    {16, 1, X86_IP, 0},
    {17, 1, PL_NO_REG, 0x33}, /* cs: 64-bit user code */
    {19, 1, X86_SP, 0},
    {0},
};

const struct pl_process pl_process_x86_64 = {
    .notes = {{"CORE", NT_PRSTATUS, 27, general}},
    .context_registers = 40,
};
