/* 32-bit x86, by the System V i386 psABI. */
#include "arch/table.h"
#include "arch/x86/registers.h"

/* Name, role, then DWARF and perf numbers, and the offset in a signal frame. */
static const struct pl_register registers[] = {
    [X86_AX] = REGISTER("eax", SCRATCH, 0, 0, 44),
    [X86_CX] = REGISTER("ecx", SCRATCH, 1, 2, 40),
    [X86_DX] = REGISTER("edx", SCRATCH, 2, 3, 36),
    [X86_BX] = REGISTER("ebx", PRESERVED, 3, 1, 32),
    [X86_SP] = REGISTER("esp", PRESERVED, 4, 7, 28),
    [X86_BP] = REGISTER("ebp", PRESERVED, 5, 6, 24),
    [X86_SI] = REGISTER("esi", PRESERVED, 6, 4, 20),
    [X86_DI] = REGISTER("edi", PRESERVED, 7, 5, 16),
    [X86_IP] = REGISTER("eip", PC, 8, 8, 56),
    [X86_FS] = REGISTER("fs_base", THREAD, NONE, NONE, NONE),
    [X86_GS] = REGISTER("gs_base", THREAD, NONE, NONE, NONE),
};

static const struct pl_signal_trampoline trampolines[] = {
    /* pop %eax; mov $119, %eax; int $0x80 */
    {{0x58, 0xb8, 0x77, 0x00, 0x00, 0x00, 0xcd, 0x80}, 8, 1, 4},
    /* the same, after the pop */
    {{0xb8, 0x77, 0x00, 0x00, 0x00, 0xcd, 0x80}, 7, 7, 0},
    /* mov $173, %eax; int $0x80 */
    {{0xb8, 0xad, 0x00, 0x00, 0x00, 0xcd, 0x80}, 7, 7, 160},
    {.size = 0},
};

extern const struct pl_lifter pl_lifter_i686;

static const struct pl_unwinding unwinding = {
    .chain = {.head = X86_BP, .return_address = 4, .caller_sp = 8},
};

static const struct pl_linking linking = {
    .relative = R_386_RELATIVE,
    .indirect = R_386_IRELATIVE,
    .symbolic = {R_386_32, R_386_GLOB_DAT, R_386_JMP_SLOT},
    .thread = {R_386_TLS_DTPMOD32, R_386_TLS_DTPOFF32, R_386_TLS_TPOFF, R_386_TLS_TPOFF32,
               R_386_TLS_DESC},
    .stub_base = X86_BX,
};

const struct pl_arch pl_arch_i686 = {
    .name = "i686",
    .machines = STRINGS("i686", "i[3-5]86"),
    .elf_machine = EM_386,
    .word_size = 4,
    .instruction_alignment = 1,
    .cache_line_size = 64,
    .pc = X86_IP,
    .sp = X86_SP,
    .fp = X86_BP,
    .result = X86_AX,
    .thread = {.pointer = X86_GS, .below = true, .canary = 0x14},
    .registers = registers,
    .register_count = sizeof(registers) / sizeof(registers[0]),
    .trampolines = trampolines,
    .linking = &linking,
    .lifter = &pl_lifter_i686,
    .unwinding = &unwinding,
    .guest =
        {
#include "arch/i686/names.def"
        },
};
