#include "arch/emulation.h"
#include "arch/x86/registers.h"

const struct pl_emulation pl_emulation_i686 = {
    .syscalls = PL_CLASSIC_SYSCALLS(192, 358, 355),
    .mmap_offset_shift = 12,
    .signal_base = X86_SP,
    .signal_offset = 8,
    .siginfo_offset = 164,
    .vdso = {8, {0xcd, 0x80, 0xc3}, 3},         /* int $0x80; ret */
    .segment = {X86_GS, 243, {0xf8ff, 0xe88e}}, /* set_thread_area; mov to gs */
    .speculation_traps = {{0xffff, 0x90f3}},    /* pause */
    .exports = {.prefix = "x86", .numbered = {{X86_AX, 8, 0}, {X86_FS, 2, 16}}},
};
