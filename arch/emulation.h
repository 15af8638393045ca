/*
 * What the recorder needs to follow a program under qemu-user: an architecture's system calls and
 * signal frames, and where QEMU keeps its registers. The engine uses none of it.
 *
 * The table holds no pointer, because it is copied to QEMU's process.
 */
#ifndef PLUMBLINE_ARCH_EMULATION_H
#define PLUMBLINE_ARCH_EMULATION_H

#include "arch/arch.h"

enum pl_syscall {
    PL_SYS_WRITE,
    PL_SYS_MMAP,
    PL_SYS_MREMAP,
    PL_SYS_MPROTECT,
    PL_SYS_MUNMAP,
    PL_SYS_SIGACTION,
    PL_SYS_SIGALTSTACK,
    PL_SYS_SIGRETURN,
    PL_SYS_RT_SIGRETURN,
    PL_SYS_EXECVE,
    PL_SYS_EXECVEAT,
    PL_SYS_PRCTL,
    PL_SYS_GETRANDOM,
    PL_SYS_COUNT,
};

/* The numbers that every newer Linux port shares (asm-generic/unistd.h). */
#define PL_GENERIC_SYSCALLS                                                                        \
    {                                                                                              \
        [PL_SYS_WRITE] = 64, [PL_SYS_MMAP] = 222, [PL_SYS_MREMAP] = 216, [PL_SYS_MPROTECT] = 226,  \
        [PL_SYS_MUNMAP] = 215, [PL_SYS_SIGACTION] = 134, [PL_SYS_SIGALTSTACK] = 132,               \
        [PL_SYS_SIGRETURN] = PL_NO_NUMBER, [PL_SYS_RT_SIGRETURN] = 139, [PL_SYS_EXECVE] = 221,     \
        [PL_SYS_EXECVEAT] = 281, [PL_SYS_PRCTL] = 167, [PL_SYS_GETRANDOM] = 278,                   \
    }

/* The numbers of ports that started from i386's table. */
#define PL_CLASSIC_SYSCALLS(mmap, execveat, getrandom)                                             \
    {                                                                                              \
        [PL_SYS_WRITE] = 4, [PL_SYS_MMAP] = (mmap), [PL_SYS_MREMAP] = 163,                         \
        [PL_SYS_MPROTECT] = 125, [PL_SYS_MUNMAP] = 91, [PL_SYS_SIGACTION] = 174,                   \
        [PL_SYS_SIGALTSTACK] = 186, [PL_SYS_SIGRETURN] = 119, [PL_SYS_RT_SIGRETURN] = 173,         \
        [PL_SYS_EXECVE] = 11, [PL_SYS_EXECVEAT] = (execveat), [PL_SYS_PRCTL] = 172,                \
        [PL_SYS_GETRANDOM] = (getrandom),                                                          \
    }

/* The first two bytes of an instruction, in the guest's byte order. A mask of 0 matches nothing. */
struct pl_opcode {
    uint16_t mask, value;
};

/* QEMU 7.2 has no interface for registers, but exports the functions of its gdb stub. */
struct pl_qemu_exports {
    char prefix[8]; /* of PREFIX_cpu_gdb_read_register */
    /* Runs of registers that the function reads, with the number of the first. */
    struct {
        pl_reg first;
        uint8_t count, number;
    } numbered[10];
    /* Runs that it does not, with their distance in QEMU's state from register 1. */
    struct {
        pl_reg first;
        uint8_t count, size, stride;
        int16_t offset;
    } placed[2];
    /* A register with a reader of its own, which takes the address at that distance from register
     * 1. It may be called only if AT_HWCAP has the capability. */
    struct {
        pl_reg reg;
        uint8_t number;
        int16_t offset;
        uint32_t capability;
        char reader[24];
    } extra;
};

struct pl_emulation {
    int16_t syscalls[PL_SYS_COUNT];
    bool mmap_arguments_in_memory;
    uint8_t mmap_offset_shift; /* mmap2 counts pages */

    /* On entry to a signal handler, the saved registers are at signal_base plus an offset, which
     * depends on whether the handler was installed with SA_SIGINFO. */
    pl_reg signal_base;
    int16_t signal_offset, siginfo_offset;
    /* Where QEMU 7.2 may enter a handler with a misaligned stack: the bytes of the signal frame
     * that can be moved to mend that, without and with a siginfo, and the registers that point to
     * the siginfo and the ucontext. */
    struct pl_movable_frame {
        uint16_t size, siginfo_size;
        pl_reg pointers[2];
    } movable_signal_frame;
    /* Where unwinders get through a signal frame by the unwind tables of the kernel's vdso, the
     * recorder gives one if QEMU does not. It has the first and the last of the trampolines. */
    struct {
        uint8_t pc_column; /* in those tables; 0 if no vdso is needed */
        /* The code that libc calls to make a system call, where calls push their return address. */
        uint8_t entry[4], entry_size;
    } vdso;
    /* Bytes of the unwind table in QEMU's own vdso that are wrong, and what they should be. */
    struct {
        uint8_t size, wrong[24], right[24];
    } vdso_fault;
    /* What the kernel puts first in a signal frame without a siginfo, and QEMU does not; or 0. */
    uint32_t signal_frame_mark;
    /* Where a signal frame has two images of the x87's state: the offset of the pointer to them
     * among the saved registers; or 0. */
    uint8_t x87_images_slot;
    /* Where a thread finds its own data through a segment: the register that holds the base, the
     * system call that sets it, and the instruction that loads it. */
    struct {
        pl_reg base;
        int16_t set_call;
        struct pl_opcode load;
    } segment;

    /* Jumps that may leave their return address in another register than the link register. */
    struct pl_opcode side_calls[4];
    /* What a retpoline puts at the return address that it never uses. */
    struct pl_opcode speculation_traps[2];

    /* Where _start passes main in a table, not as the first argument: the register that points to
     * the table, and the place of main in it. */
    pl_reg start_table;
    uint8_t main_offset;

    struct pl_qemu_exports exports;
};

const struct pl_emulation *pl_emulation_of(const struct pl_arch *arch);

#endif
