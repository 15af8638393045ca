#include "arch/emulation.h"
#include "arch/x86/registers.h"

const struct pl_emulation pl_emulation_x86_64 = {
    .syscalls = {[PL_SYS_WRITE] = 1,
                 [PL_SYS_MMAP] = 9,
                 [PL_SYS_MREMAP] = 25,
                 [PL_SYS_MPROTECT] = 10,
                 [PL_SYS_MUNMAP] = 11,
                 [PL_SYS_SIGACTION] = 13,
                 [PL_SYS_SIGALTSTACK] = 131,
                 [PL_SYS_SIGRETURN] = PL_NO_NUMBER,
                 [PL_SYS_RT_SIGRETURN] = 15,
                 [PL_SYS_EXECVE] = 59,
                 [PL_SYS_EXECVEAT] = 322,
                 [PL_SYS_PRCTL] = 157,
                 [PL_SYS_GETRANDOM] = 318},
    .signal_base = X86_SP,
    .signal_offset = 48,
    .siginfo_offset = 48,
    /* The return address, the ucontext and the siginfo. The vector registers are pointed to. */
    .movable_signal_frame = {440, 440, {X86_SI, X86_DX}},
    .speculation_traps = {{0xffff, 0x90f3}}, /* pause */
    .exports = {.prefix = "x86",
                .numbered = {{X86_AX, 1, 0},
                             {X86_BX, 1, 1},
                             {X86_CX, 2, 2},
                             {X86_SI, 2, 4},
                             {X86_BP, 1, 6},
                             {X86_SP, 1, 7},
                             {X86_R8, 8, 8},
                             {X86_FS, 2, 24}}},
};
