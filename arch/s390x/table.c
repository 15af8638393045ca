/* IBM Z, by the s390x ELF ABI supplement. */
#include "arch/table.h"
#include "arch/s390x/registers.h"

#define R(n, role) [S390_R0 + (n)] = REGISTER("r" #n, role, n, n, 16 + 8 * (n))
/* Leaf functions park general registers, the stack pointer among them, in floating-point ones. */
#define F(n, role, dwarf) [S390_F0 + (n)] = REGISTER("f" #n, role, dwarf, 16 + (n), 216 + 8 * (n))
#define A(n) [S390_A0 + (n)] = REGISTER("acr" #n, THREAD, 48 + (n), NONE, NONE)

/* Name, role, then DWARF and perf numbers, and the offset in a signal frame. */
// clang-format off
static const struct pl_register registers[] = {
    R(0, SCRATCH), R(1, SCRATCH), R(2, SCRATCH), R(3, SCRATCH),
    R(4, SCRATCH), R(5, SCRATCH), R(6, PRESERVED), R(7, PRESERVED),
    R(8, PRESERVED), R(9, PRESERVED), R(10, PRESERVED), R(11, PRESERVED),
    R(12, PRESERVED), R(13, PRESERVED), R(14, SCRATCH), R(15, PRESERVED),
    F(0, SCRATCH, 16), F(1, SCRATCH, 20), F(2, SCRATCH, 17), F(3, SCRATCH, 21),
    F(4, SCRATCH, 18), F(5, SCRATCH, 22), F(6, SCRATCH, 19), F(7, SCRATCH, 23),
    F(8, PRESERVED, 24), F(9, PRESERVED, 28), F(10, PRESERVED, 25), F(11, PRESERVED, 29),
    F(12, PRESERVED, 26), F(13, PRESERVED, 30), F(14, PRESERVED, 27), F(15, PRESERVED, 31),
    [S390_PC] = REGISTER("pswa", PC, 65, 33, 8),
    A(0), A(1),
};
// clang-format on

static const struct pl_signal_trampoline trampolines[] = {
    /* svc 119 */
    {{0x0a, 0x77}, 2, 2, 176},
    /* svc 173 */
    {{0x0a, 0xad}, 2, 2, 336},
    {.size = 0},
};

extern const struct pl_lifter pl_lifter_s390x;

static const struct pl_unwinding unwinding = {
    .chain = {.head = S390_R0 + 15, .is_back_chain = true, .return_address = 112},
    .go = {.smallest_frame = 8, .morestack_link = S390_R0 + 14, .caller_link = S390_R0 + 5},
    .hook_link = S390_R0,
    .lazy_binding = {.first_holder = S390_R0 + 1, .slot = 56},
};

static const struct pl_linking linking = {
    .relative = R_390_RELATIVE,
    .indirect = R_390_IRELATIVE,
    .symbolic = {R_390_64, R_390_GLOB_DAT, R_390_JMP_SLOT},
    .thread = {R_390_TLS_DTPMOD, R_390_TLS_DTPOFF, R_390_TLS_TPOFF},
};

const struct pl_arch pl_arch_s390x = {
    .name = "s390x",
    .machines = STRINGS("s390x"),
    .elf_machine = EM_S390,
    .word_size = 8,
    .big_endian = true,
    .instruction_alignment = 2,
    .cache_line_size = 256,
    .pc = S390_PC,
    .sp = S390_R0 + 15,
    .fp = S390_R0 + 11,
    .link = S390_R0 + 14,
    .result = S390_R0 + 2,
    .arguments = {S390_R0 + 2, S390_R0 + 3, S390_R0 + 4, S390_R0 + 5, S390_R0 + 6},
    .cfa_bias = 160,
    .caller_save_area = 160,
    .thread = {.pointer = S390_A0, .below = true, .canary = 0x28},
    .registers = registers,
    .register_count = sizeof(registers) / sizeof(registers[0]),
    .trampolines = trampolines,
    .linking = &linking,
    .lifter = &pl_lifter_s390x,
    .unwinding = &unwinding,
    .guest =
        {
#include "arch/s390x/names.def"
        },
};
