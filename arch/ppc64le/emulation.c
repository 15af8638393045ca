#include "arch/emulation.h"
#include "arch/ppc64le/registers.h"

const struct pl_emulation pl_emulation_ppc64le = {
    .syscalls = {[PL_SYS_WRITE] = 4,
                 [PL_SYS_MMAP] = 90,
                 [PL_SYS_MREMAP] = 163,
                 [PL_SYS_MPROTECT] = 125,
                 [PL_SYS_MUNMAP] = 91,
                 [PL_SYS_SIGACTION] = 173,
                 [PL_SYS_SIGALTSTACK] = 185,
                 [PL_SYS_SIGRETURN] = PL_NO_NUMBER,
                 [PL_SYS_RT_SIGRETURN] = 172,
                 [PL_SYS_EXECVE] = 11,
                 [PL_SYS_EXECVEAT] = 362,
                 [PL_SYS_PRCTL] = 171,
                 [PL_SYS_GETRANDOM] = 359},
    .signal_base = POWER_R0 + 6,
    .signal_offset = 232,
    .siginfo_offset = 232,
    .vdso = {.pc_column = 67},
    .start_table = POWER_R0 + 8,
    .main_offset = 8,
    .exports = {.prefix = "ppc",
                .numbered = {{POWER_R0, 32, 0}, {POWER_LR, 1, 67}, {POWER_CTR, 1, 68}}},
};
