#include "arch/emulation.h"
#include "arch/arm/registers.h"

const struct pl_emulation pl_emulation_arm = {
    .syscalls = PL_CLASSIC_SYSCALLS(192, 387, 384),
    .mmap_offset_shift = 12,
    .signal_base = A32_SP,
    .signal_offset = 32,
    .siginfo_offset = 160,
    .signal_frame_mark =
        0x5ac3c35a, /* in uc_flags; gdb takes a frame without it for an old kernel's */
    .exports = {.prefix = "arm", .numbered = {{A32_R0, 15, 0}, {A32_CPSR, 1, 25}}},
};
