/* 64-bit RISC-V with compressed instructions, by the RISC-V psABI. */
#include "arch/table.h"
#include "arch/riscv64/registers.h"

#define X(n, name, role) [n] = REGISTER(name, role, n, n, 8 * (n))

/* Name, role, then DWARF and perf numbers, and the offset in a signal frame. */
// clang-format off
static const struct pl_register registers[] = {
    X(1, "ra", SCRATCH), X(2, "sp", PRESERVED), X(3, "gp", PRESERVED),
    X(4, "tp", THREAD), X(5, "t0", SCRATCH), X(6, "t1", SCRATCH),
    X(7, "t2", SCRATCH), X(8, "fp", PRESERVED), X(9, "s1", PRESERVED),
    X(10, "a0", SCRATCH), X(11, "a1", SCRATCH), X(12, "a2", SCRATCH),
    X(13, "a3", SCRATCH), X(14, "a4", SCRATCH), X(15, "a5", SCRATCH),
    X(16, "a6", SCRATCH), X(17, "a7", SCRATCH), X(18, "s2", PRESERVED),
    X(19, "s3", PRESERVED), X(20, "s4", PRESERVED), X(21, "s5", PRESERVED),
    X(22, "s6", PRESERVED), X(23, "s7", PRESERVED), X(24, "s8", PRESERVED),
    X(25, "s9", PRESERVED), X(26, "s10", PRESERVED), X(27, "s11", PRESERVED),
    X(28, "t3", SCRATCH), X(29, "t4", SCRATCH), X(30, "t5", SCRATCH),
    X(31, "t6", SCRATCH),
    [RV_PC] = REGISTER("pc", PC, NONE, 0, 0),
};
// clang-format on

static const struct pl_signal_trampoline trampolines[] = {
    /* lpad 0; li a7, 139; ecall */
    {{0x17, 0x00, 0x00, 0x00, 0x93, 0x08, 0xb0, 0x08, 0x73, 0x00, 0x00, 0x00}, 12, 4, 304},
    /* li a7, 139; ecall */
    {{0x93, 0x08, 0xb0, 0x08, 0x73, 0x00, 0x00, 0x00}, 8, 8, 304},
    {.size = 0},
};

extern const struct pl_lifter pl_lifter_riscv64;

static const struct pl_unwinding unwinding = {
    .chain = {.head = RV_FP, .return_address = -8, .previous = -16},
    .go = {.smallest_frame = 8, .morestack_link = RV_T0, .caller_link = RV_RA},
};

static const struct pl_linking linking = {
    .relative = R_RISCV_RELATIVE,
    .indirect = R_RISCV_IRELATIVE,
    .symbolic = {R_RISCV_64, R_RISCV_JUMP_SLOT},
    .thread = {R_RISCV_TLS_DTPMOD64, R_RISCV_TLS_DTPREL64, R_RISCV_TLS_TPREL64},
    .global_pointer = RV_GP,
    .global_symbol = "__global_pointer$",
};

const struct pl_arch pl_arch_riscv64 = {
    .name = "riscv64",
    .machines = STRINGS("riscv64"),
    .elf_machine = EM_RISCV,
    .word_size = 8,
    .instruction_alignment = 2,
    .cache_line_size = 64,
    .pc = RV_PC,
    .sp = RV_SP,
    .fp = RV_FP,
    .link = RV_RA,
    .result = RV_A0,
    .arguments = {RV_A0, RV_A0 + 1, RV_A0 + 2, RV_A0 + 3, RV_A0 + 4, RV_A0 + 5, RV_A0 + 6, RV_A7},
    .thread = {.pointer = RV_TP, .module_bias = 0x800},
    .registers = registers,
    .register_count = sizeof(registers) / sizeof(registers[0]),
    .trampolines = trampolines,
    .linking = &linking,
    .lifter = &pl_lifter_riscv64,
    .unwinding = &unwinding,
    .guest =
        {
#include "arch/riscv64/names.def"
        },
};
