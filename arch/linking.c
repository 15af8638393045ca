#include "arch/linking.h"

#include "arch/ppc64le/registers.h"
#include "arch/x86/registers.h"

#include <elf.h>

static const struct pl_linking table[] = {
    {
        .elf_machine = EM_X86_64,
        .relative = R_X86_64_RELATIVE,
        .indirect = R_X86_64_IRELATIVE,
        .symbolic = {R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT},
        .thread = {R_X86_64_DTPMOD64, R_X86_64_DTPOFF64, R_X86_64_TPOFF64, R_X86_64_TLSDESC},
    },
    {
        .elf_machine = EM_386,
        .relative = R_386_RELATIVE,
        .indirect = R_386_IRELATIVE,
        .symbolic = {R_386_32, R_386_GLOB_DAT, R_386_JMP_SLOT},
        .thread = {R_386_TLS_DTPMOD32, R_386_TLS_DTPOFF32, R_386_TLS_TPOFF, R_386_TLS_TPOFF32,
                   R_386_TLS_DESC},
        .stub_base = X86_BX,
    },
    {
        .elf_machine = EM_AARCH64,
        .relative = R_AARCH64_RELATIVE,
        .indirect = R_AARCH64_IRELATIVE,
        .symbolic = {R_AARCH64_ABS64, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT},
        .thread = {R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_DTPREL, R_AARCH64_TLS_TPREL,
                   R_AARCH64_TLSDESC},
    },
    {
        .elf_machine = EM_ARM,
        .relative = R_ARM_RELATIVE,
        .indirect = R_ARM_IRELATIVE,
        .symbolic = {R_ARM_ABS32, R_ARM_GLOB_DAT, R_ARM_JUMP_SLOT},
        .thread = {R_ARM_TLS_DTPMOD32, R_ARM_TLS_DTPOFF32, R_ARM_TLS_TPOFF32, R_ARM_TLS_DESC},
        .exception_index = ".ARM.exidx",
    },
    {
        .elf_machine = EM_S390,
        .relative = R_390_RELATIVE,
        .indirect = R_390_IRELATIVE,
        .symbolic = {R_390_64, R_390_GLOB_DAT, R_390_JMP_SLOT},
        .thread = {R_390_TLS_DTPMOD, R_390_TLS_DTPOFF, R_390_TLS_TPOFF},
    },
    {
        .elf_machine = EM_PPC64,
        .relative = R_PPC64_RELATIVE,
        .indirect = R_PPC64_IRELATIVE,
        .symbolic = {R_PPC64_ADDR64, R_PPC64_GLOB_DAT, R_PPC64_JMP_SLOT},
        .thread = {R_PPC64_DTPMOD64, R_PPC64_DTPREL64, R_PPC64_TPREL64},
        .global_pointer = POWER_R0 + 2,
        .global_section = ".got",
        .global_offset = 0x8000,
        .stub_names = {"*.plt_call.*", "__plt_*"},
    },
    {
        .elf_machine = EM_RISCV,
        .relative = R_RISCV_RELATIVE,
        .indirect = R_RISCV_IRELATIVE,
        .symbolic = {R_RISCV_64, R_RISCV_JUMP_SLOT},
        .thread = {R_RISCV_TLS_DTPMOD64, R_RISCV_TLS_DTPREL64, R_RISCV_TLS_TPREL64},
        .global_pointer = 3,
        .global_symbol = "__global_pointer$",
    },
};

const struct pl_linking *pl_arch_linking(const struct pl_arch *arch)
{
    static const struct pl_linking none;

    for (size_t i = 0; arch && i < sizeof(table) / sizeof(table[0]); i++)
        if (table[i].elf_machine == arch->elf_machine)
            return &table[i];
    return &none;
}
