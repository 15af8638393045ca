#include "arch/emulation.h"
#include "arch/s390x/registers.h"

const struct pl_emulation pl_emulation_s390x = {
    .syscalls = PL_CLASSIC_SYSCALLS(90, 354, 349),
    .mmap_arguments_in_memory = true,
    .signal_base = S390_R0 + 15,
    .signal_offset = 176,
    .siginfo_offset = 336,
    /* brasl, bras, basr and bas */
    .side_calls = {{0xff0f, 0xc005}, {0xff0f, 0xa705}, {0xff00, 0x0d00}, {0xff00, 0x4d00}},
    .exports = {.prefix = "s390",
                .numbered = {{S390_R0, 16, 2}},
                .placed = {{S390_F0, 16, 8, 16, 128}, {S390_A0, 2, 4, 4, 640}}},
};
