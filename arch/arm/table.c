/* 32-bit Arm with hardware floating point, in ARM and Thumb code, by AAPCS32. */
#include "arch/table.h"
#include "arch/arm/registers.h"

#define R(n) [A32_R0 + (n)] = REGISTER("r" #n, SCRATCH, n, n, 4 * (n))
#define KEPT(n) [A32_R0 + (n)] = REGISTER("r" #n, PRESERVED, n, n, 4 * (n))

/* Name, role, then DWARF and perf numbers, and the offset in a signal frame. */
// clang-format off
static const struct pl_register registers[] = {
    R(0), R(1), R(2), R(3),
    KEPT(4), KEPT(5), KEPT(6), KEPT(7), KEPT(8), KEPT(9), KEPT(10), KEPT(11),
    R(12),
    [A32_SP] = REGISTER("sp", PRESERVED, 13, 13, 52),
    [A32_LR] = REGISTER("lr", SCRATCH, 14, 14, 56),
    [A32_PC] = REGISTER("pc", PC, 15, 15, 60),
    [A32_CPSR] = REGISTER("cpsr", STATUS, NONE, NONE, 64),
    [A32_TPIDRURO] = REGISTER("TPIDRURO", THREAD, NONE, NONE, NONE),
};
// clang-format on

static const struct pl_signal_trampoline trampolines[] = {
    /* Thumb: mov.w r7, #119; svc 0 */
    {{0x4f, 0xf0, 0x77, 0x07, 0x00, 0xdf}, 6, 6, 32},
    /* Thumb: mov.w r7, #173; svc 0 */
    {{0x4f, 0xf0, 0xad, 0x07, 0x00, 0xdf}, 6, 6, 160},
    /* Thumb: movs r7, #119; svc 0 */
    {{0x77, 0x27, 0x00, 0xdf}, 4, 4, 32},
    /* Thumb: movs r7, #173; svc 0 */
    {{0xad, 0x27, 0x00, 0xdf}, 4, 4, 160},
    /* ARM: mov r7, #119; svc 0 */
    {{0x77, 0x70, 0xa0, 0xe3, 0x00, 0x00, 0x00, 0xef}, 8, 8, 32},
    /* ARM: mov r7, #173; svc 0 */
    {{0xad, 0x70, 0xa0, 0xe3, 0x00, 0x00, 0x00, 0xef}, 8, 8, 160},
    /* the kernel's own: mov r7, #119; svc 0x900077 */
    {{0x77, 0x70, 0xa0, 0xe3, 0x77, 0x00, 0x90, 0xef}, 8, 8, 32},
    /* the kernel's own: mov r7, #173; svc 0x9000ad */
    {{0xad, 0x70, 0xa0, 0xe3, 0xad, 0x00, 0x90, 0xef}, 8, 8, 160},
    {.size = 0},
};

extern const struct pl_lifter pl_lifter_arm;
extern const struct pl_unwinding pl_unwinding_arm;

static const struct pl_linking linking = {
    .relative = R_ARM_RELATIVE,
    .indirect = R_ARM_IRELATIVE,
    .symbolic = {R_ARM_ABS32, R_ARM_GLOB_DAT, R_ARM_JUMP_SLOT},
    .thread = {R_ARM_TLS_DTPMOD32, R_ARM_TLS_DTPOFF32, R_ARM_TLS_TPOFF32, R_ARM_TLS_DESC},
};

const struct pl_arch pl_arch_arm = {
    .name = "arm",
    .machines = STRINGS("armv7l", "arm", "armv*l"),
    .elf_machine = EM_ARM,
    .word_size = 4,
    .instruction_alignment = 2,
    .cache_line_size = 64,
    .pc = A32_PC,
    .sp = A32_SP,
    .fp = A32_R0 + 11,
    .link = A32_LR,
    .result = A32_R0,
    .arguments = {A32_R0, A32_R0 + 1, A32_R0 + 2, A32_R0 + 3},
    .mode_mask = 1,
    .status = A32_CPSR,
    .status_mode_bit = 5,
    .thread = {.pointer = A32_TPIDRURO, .header = 8, .getter = "__aeabi_read_tp"},
    .registers = registers,
    .register_count = sizeof(registers) / sizeof(registers[0]),
    .trampolines = trampolines,
    .linking = &linking,
    .lifter = &pl_lifter_arm,
    .unwinding = &pl_unwinding_arm,
    .guest =
        {
#include "arch/arm/names.def"
        },
};
