/* 64-bit Arm, by AAPCS64 and its DWARF supplement. */
#include "arch/table.h"
#include "arch/aarch64/registers.h"

#define X(n) [A64_X0 + (n)] = REGISTER("x" #n, SCRATCH, n, n, 8 * (n))
#define KEPT(n) [A64_X0 + (n)] = REGISTER("x" #n, PRESERVED, n, n, 8 * (n))

/* Name, role, then DWARF and perf numbers, and the offset in a signal frame. */
// clang-format off
static const struct pl_register registers[] = {
    X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14),
    X(15), X(16), X(17), X(18),
    KEPT(19), KEPT(20), KEPT(21), KEPT(22), KEPT(23), KEPT(24), KEPT(25), KEPT(26), KEPT(27),
    KEPT(28), KEPT(29),
    X(30),
    [A64_SP] = REGISTER("sp", PRESERVED, 31, 31, 248),
    [A64_PC] = REGISTER("pc", PC, 32, 32, 256),
    [A64_TPIDR_EL0] = REGISTER("TPIDR_EL0", THREAD, 36, NONE, NONE),
    [A64_TPIDR_EL1] = REGISTER("TPIDR_EL1", THREAD, 37, NONE, NONE),
    [A64_VG] = REGISTER("vg", STATUS, 46, 46, NONE),
};
// clang-format on

static const struct pl_signal_trampoline trampolines[] = {
    /* mov x8, #139; svc #0 */
    {{0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}, 8, 8, 312},
    {.size = 0},
};

extern const struct pl_lifter pl_lifter_aarch64;

static const struct pl_unwinding unwinding = {
    .chain = {.head = A64_FP,
              .return_address = 8,
              .caller_sp = 16,
              .sp_is_bound = true,
              .lacks_link = true},
    .vector_length = A64_VG,
    .go = {.smallest_frame = 16, .morestack_link = A64_X0 + 30, .caller_link = A64_X0 + 3},
};

static const struct pl_linking linking = {
    .relative = R_AARCH64_RELATIVE,
    .indirect = R_AARCH64_IRELATIVE,
    .symbolic = {R_AARCH64_ABS64, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT},
    .thread = {R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_DTPREL, R_AARCH64_TLS_TPREL, R_AARCH64_TLSDESC},
};

const struct pl_arch pl_arch_aarch64 = {
    .name = "aarch64",
    .machines = STRINGS("aarch64"),
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .instruction_alignment = 4,
    .cache_line_size = 64,
    .pc = A64_PC,
    .sp = A64_SP,
    .fp = A64_FP,
    .link = A64_LR,
    .result = A64_X0,
    .arguments = {A64_X0, A64_X0 + 1, A64_X0 + 2, A64_X0 + 3, A64_X0 + 4, A64_X0 + 5, A64_X0 + 6,
                  A64_X0 + 7},
    .signature_mask = UINT64_C(0xffff) << 48,
    .thread = {.pointer = A64_TPIDR_EL0, .header = 16},
    .registers = registers,
    .register_count = sizeof(registers) / sizeof(registers[0]),
    .trampolines = trampolines,
    .linking = &linking,
    .lifter = &pl_lifter_aarch64,
    .unwinding = &unwinding,
    .guest =
        {
#include "arch/aarch64/names.def"
        },
};
