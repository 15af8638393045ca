#include "arch/emulation.h"
#include "arch/aarch64/registers.h"

const struct pl_emulation pl_emulation_aarch64 = {
    .syscalls = PL_GENERIC_SYSCALLS,
    .signal_base = A64_SP,
    .signal_offset = 312,
    .siginfo_offset = 312,
    .exports = {.prefix = "aarch64",
                .numbered = {{A64_X0, 32, 0}},
                /* After z0 to z31, fpsr, fpcr, p0 to p15 and ffr; with HWCAP_SVE. */
                .extra = {A64_VG, 51, -64, 1 << 22, "arm_gdb_get_svereg"}},
};
