/* x86_64, by the System V AMD64 psABI. */
#include "arch/table.h"
#include "arch/x86/registers.h"

/* Name, role, then DWARF and perf numbers, and the offset in a signal frame. */
static const struct pl_register registers[] = {
    [X86_AX] = REGISTER("rax", SCRATCH, 0, 0, 104),
    [X86_CX] = REGISTER("rcx", SCRATCH, 2, 2, 112),
    [X86_DX] = REGISTER("rdx", SCRATCH, 1, 3, 96),
    [X86_BX] = REGISTER("rbx", PRESERVED, 3, 1, 88),
    [X86_SP] = REGISTER("rsp", PRESERVED, 7, 7, 120),
    [X86_BP] = REGISTER("rbp", PRESERVED, 6, 6, 80),
    [X86_SI] = REGISTER("rsi", SCRATCH, 4, 4, 72),
    [X86_DI] = REGISTER("rdi", SCRATCH, 5, 5, 64),
    [X86_IP] = REGISTER("rip", PC, 16, 8, 128),
    [X86_FS] = REGISTER("fs_base", THREAD, 58, NONE, NONE),
    [X86_GS] = REGISTER("gs_base", THREAD, 59, NONE, NONE),
    [X86_R8] = REGISTER("r8", SCRATCH, 8, 16, 0),
    [X86_R8 + 1] = REGISTER("r9", SCRATCH, 9, 17, 8),
    [X86_R8 + 2] = REGISTER("r10", SCRATCH, 10, 18, 16),
    [X86_R8 + 3] = REGISTER("r11", SCRATCH, 11, 19, 24),
    [X86_R8 + 4] = REGISTER("r12", PRESERVED, 12, 20, 32),
    [X86_R8 + 5] = REGISTER("r13", PRESERVED, 13, 21, 40),
    [X86_R8 + 6] = REGISTER("r14", PRESERVED, 14, 22, 48),
    [X86_R8 + 7] = REGISTER("r15", PRESERVED, 15, 23, 56),
};

static const struct pl_signal_trampoline trampolines[] = {
    /* mov $15, %rax; syscall */
    {{0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05}, 9, 9, 40},
    /* mov $15, %eax; syscall */
    {{0xb8, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05}, 7, 7, 40},
    {.size = 0},
};

extern const struct pl_lifter pl_lifter_x86_64;

static const struct pl_unwinding unwinding = {
    .chain = {.head = X86_BP, .return_address = 8, .caller_sp = 16},
};

static const struct pl_linking linking = {
    .relative = R_X86_64_RELATIVE,
    .indirect = R_X86_64_IRELATIVE,
    .symbolic = {R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT},
    .thread = {R_X86_64_DTPMOD64, R_X86_64_DTPOFF64, R_X86_64_TPOFF64, R_X86_64_TLSDESC},
};

const struct pl_arch pl_arch_x86_64 = {
    .name = "x86_64",
    .machines = STRINGS("x86_64"),
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .instruction_alignment = 1,
    .cache_line_size = 64,
    .pc = X86_IP,
    .sp = X86_SP,
    .fp = X86_BP,
    .result = X86_AX,
    .arguments = {X86_DI, X86_SI, X86_DX, X86_CX, X86_R8, X86_R8 + 1},
    .thread = {.pointer = X86_FS, .below = true, .canary = 0x28},
    .registers = registers,
    .register_count = sizeof(registers) / sizeof(registers[0]),
    .trampolines = trampolines,
    .linking = &linking,
    .lifter = &pl_lifter_x86_64,
    .unwinding = &unwinding,
    .guest =
        {
#include "arch/x86_64/names.def"
        },
};
