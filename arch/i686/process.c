/* The order of the kernel's struct user_regs_struct. */
#include "arch/process.h"
#include "arch/x86/registers.h"

#include <elf.h>

static const struct pl_core_words general[] = {
    {0, 1, X86_BX, 0},  {1, 2, X86_CX, 0},
    {3, 2, X86_SI, 0},  {5, 1, X86_BP, 0},
    {6, 1, X86_AX, 0},  {11, 1, PL_NO_REG, UINT32_MAX}, /* orig_eax: in no system call */
    {12, 1, X86_IP, 0}, {13, 1, PL_NO_REG, 0x23},       /* cs: 32-bit user code */
    {15, 1, X86_SP, 0}, {0},
};

/* struct user_i387_struct, with no register in use. Without it, gdb 16 describes no frame. */
static const struct pl_core_words floating[] = {{2, 1, PL_NO_REG, UINT16_MAX}, {0}};

const struct pl_process pl_process_i686 = {
    .notes = {{"CORE", NT_PRSTATUS, 17, general}, {"CORE", NT_FPREGSET, 27, floating}},
    .context_registers = 20,
};
