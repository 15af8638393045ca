#include "arch/emulation.h"
#include "arch/x86/registers.h"

const struct pl_emulation pl_emulation_i686 = {
    .syscalls = PL_CLASSIC_SYSCALLS(192, 358, 355),
    .mmap_offset_shift = 12,
    .signal_base = X86_SP,
    .signal_offset = 8,
    .siginfo_offset = 164,
    /* Up to the end of the signal mask. The floating-point registers are pointed to. */
    .movable_signal_frame = {724, 260, {X86_DX, X86_CX}},
    .vdso = {8, {0xcd, 0x80, 0xc3}, 3}, /* int $0x80; ret */
    /* The table of the signal trampolines has every register one word too high. */
    .vdso_fault = {21,
                   {0x0c, 4, 68,   0x88, 1,    0x80, 4,    0x81, 5,    0x82, 6,
                    0x83, 7, 0x84, 8,    0x85, 9,    0x86, 10,   0x87, 11},
                   {0x0c, 4, 68,   0x88, 2,    0x80, 5,    0x81, 6,    0x82, 7,
                    0x83, 8, 0x84, 9,    0x85, 10,   0x86, 11,   0x87, 12}},
    .x87_images_slot = 76,
    .segment = {X86_GS, 243, {0xf8ff, 0xe88e}}, /* set_thread_area; mov to gs */
    .speculation_traps = {{0xffff, 0x90f3}},    /* pause */
    .exports = {.prefix = "x86", .numbered = {{X86_AX, 8, 0}, {X86_FS, 2, 16}}},
};
