/* Shorthand for writing an architecture's table. */
#ifndef PLUMBLINE_ARCH_TABLE_H
#define PLUMBLINE_ARCH_TABLE_H

#include "arch/linking.h"
#include "arch/unwinding.h"

#include <elf.h>

#define NONE PL_NO_NUMBER
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define REGISTER(name, role, dwarf, perf, gdb, signal_slot)                                        \
    {                                                                                              \
        name, PL_ROLE_##role, dwarf, perf, gdb, signal_slot, 0, 0                                  \
    }

/* The numbers that every newer Linux port shares (asm-generic/unistd.h). */
#define GENERIC_SYSCALLS                                                                           \
    {                                                                                              \
        [PL_SYS_WRITE] = 64, [PL_SYS_MMAP] = 222, [PL_SYS_MPROTECT] = 226, [PL_SYS_MUNMAP] = 215,  \
        [PL_SYS_SIGACTION] = 134, [PL_SYS_SIGALTSTACK] = 132, [PL_SYS_SIGRETURN] = NONE,           \
        [PL_SYS_RT_SIGRETURN] = 139, [PL_SYS_EXECVE] = 221, [PL_SYS_PRCTL] = 167,                  \
        [PL_SYS_GETRANDOM] = 278,                                                                  \
    }

/* The numbers of ports that started from i386's table. */
#define CLASSIC_SYSCALLS(mmap, getrandom)                                                          \
    {                                                                                              \
        [PL_SYS_WRITE] = 4, [PL_SYS_MMAP] = (mmap), [PL_SYS_MPROTECT] = 125, [PL_SYS_MUNMAP] = 91, \
        [PL_SYS_SIGACTION] = 174, [PL_SYS_SIGALTSTACK] = 186, [PL_SYS_SIGRETURN] = 119,            \
        [PL_SYS_RT_SIGRETURN] = 173, [PL_SYS_EXECVE] = 11, [PL_SYS_PRCTL] = 172,                   \
        [PL_SYS_GETRANDOM] = (getrandom),                                                          \
    }

#endif
