/* 64-bit little-endian Power, by the ELFv2 ABI. */
#include "arch/table.h"
#include "arch/ppc64le/registers.h"

#define R(n) [POWER_R0 + (n)] = REGISTER("r" #n, SCRATCH, n, n, 8 * (n))
#define KEPT(n) [POWER_R0 + (n)] = REGISTER("r" #n, PRESERVED, n, n, 8 * (n))

/* Name, role, then DWARF and perf numbers, and the offset in a signal frame. */
// clang-format off
static const struct pl_register registers[] = {
    R(0), KEPT(1), KEPT(2), R(3), R(4), R(5), R(6), R(7), R(8), R(9), R(10), R(11), R(12),
    [POWER_R0 + 13] = REGISTER("r13", THREAD, 13, 13, 104),
    KEPT(14), KEPT(15), KEPT(16), KEPT(17), KEPT(18), KEPT(19), KEPT(20), KEPT(21), KEPT(22),
    KEPT(23), KEPT(24), KEPT(25), KEPT(26), KEPT(27), KEPT(28), KEPT(29), KEPT(30), KEPT(31),
    [POWER_PC] = REGISTER("pc", PC, NONE, 32, 256),
    [POWER_LR] = REGISTER("lr", SCRATCH, 65, 36, 288),
    [POWER_CTR] = REGISTER("ctr", SCRATCH, 66, 35, 280),
};
// clang-format on

static const struct pl_signal_trampoline trampolines[] = {
    /* li r0, 172; sc, with QEMU 7.2's frame. The kernel's frame differs, and its vdso has CFI. */
    {{0xac, 0x00, 0x00, 0x38, 0x02, 0x00, 0x00, 0x44}, 8, 8, 376},
    {.size = 0},
};

static unsigned local_entry_offset(uint8_t st_other)
{
    return PPC64_LOCAL_ENTRY_OFFSET(st_other);
}

extern const struct pl_lifter pl_lifter_ppc64le;

static const struct pl_unwinding unwinding = {
    .chain = {.head = POWER_R0 + 1,
              .is_back_chain = true,
              .is_mandatory = true,
              .starts_with_link = true,
              .return_address = 16},
    .saves_below_sp = true,
    .signal_frames_vary = true,
    .go = {.smallest_frame = 32, .morestack_link = POWER_LR, .caller_link = POWER_R0 + 5},
};

static const struct pl_linking linking = {
    .relative = R_PPC64_RELATIVE,
    .indirect = R_PPC64_IRELATIVE,
    .symbolic = {R_PPC64_ADDR64, R_PPC64_GLOB_DAT, R_PPC64_JMP_SLOT},
    .thread = {R_PPC64_DTPMOD64, R_PPC64_DTPREL64, R_PPC64_TPREL64},
    .global_pointer = POWER_R0 + 2,
    .global_section = ".got",
    .global_offset = 0x8000,
    .stub_names = {"*.plt_call.*", "__plt_*"},
};

const struct pl_arch pl_arch_ppc64le = {
    .name = "ppc64le",
    .machines = STRINGS("ppc64le"),
    .elf_machine = EM_PPC64,
    .word_size = 8,
    .instruction_alignment = 4,
    .cache_line_size = 128,
    .pc = POWER_PC,
    .sp = POWER_R0 + 1,
    .fp = POWER_R0 + 31,
    .link = POWER_LR,
    .result = POWER_R0 + 3,
    .arguments = {POWER_R0 + 3, POWER_R0 + 4, POWER_R0 + 5, POWER_R0 + 6, POWER_R0 + 7,
                  POWER_R0 + 8, POWER_R0 + 9, POWER_R0 + 10},
    .caller_save_area = 32,
    .local_entry_offset = local_entry_offset,
    .thread = {.pointer = POWER_R0 + 13,
               .pointer_bias = 0x7000,
               .module_bias = 0x8000,
               .canary = -0x7010},
    .registers = registers,
    .register_count = sizeof(registers) / sizeof(registers[0]),
    .trampolines = trampolines,
    .linking = &linking,
    .lifter = &pl_lifter_ppc64le,
    .unwinding = &unwinding,
    .guest =
        {
#include "arch/ppc64le/names.def"
        },
};
