#include "arch/emulation.h"
#include "arch/riscv64/registers.h"

const struct pl_emulation pl_emulation_riscv64 = {
    .syscalls = PL_GENERIC_SYSCALLS,
    .signal_base = RV_SP,
    .signal_offset = 304,
    .siginfo_offset = 304,
    /* jal t0 and jalr t0. A PLT stub links through t1, but is never returned to. */
    .side_calls = {{0x0fff, 0x02ef}, {0x0fff, 0x02e7}},
    .exports = {.prefix = "riscv", .numbered = {{RV_RA, 31, 1}}},
};
