/*
 * What plumbline knows about an architecture: one const table, and one lifter.
 *
 * Nothing outside arch/ names an architecture. docs/architecture.md lists what a new one needs.
 */
#ifndef PLUMBLINE_ARCH_H
#define PLUMBLINE_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A register is an index into its architecture's table. Index 0 is no register. */
typedef uint8_t pl_reg;

enum {
    PL_NO_REG = 0,
    PL_MAX_REGS = 48, /* table entries, index 0 included; a set of them fits a uint64_t */
    PL_NO_NUMBER = -1,
};

enum pl_register_role {
    PL_ROLE_SCRATCH,   /* general; a call may change it */
    PL_ROLE_PRESERVED, /* general; a call keeps it */
    PL_ROLE_PC,
    PL_ROLE_THREAD, /* the base of thread-local or per-cpu data */
    PL_ROLE_STATUS, /* says which instruction set is running, or how long its vectors are */
};

struct pl_register {
    const char *name; /* as gdb and QEMU's plugin API spell it */
    enum pl_register_role role;
    /* Each of these is PL_NO_NUMBER where the register has none. */
    int16_t dwarf;
    int16_t perf;
    int16_t signal_slot; /* byte offset in the register block of a signal frame */
};

/* Code that a signal handler returns into, for when no unwind table describes it. */
struct pl_signal_trampoline {
    uint8_t code[12];
    uint8_t size;
    uint8_t span;      /* the entry holds for the instructions that start in the first span bytes */
    int16_t registers; /* where the saved registers are, from the stack pointer */
};

/* What it takes to build a program for the architecture, and to run it. */
struct pl_guest {
    const char *debian; /* the name of its Debian port */
    const char *triplet;
    const char *multiarch; /* the folder of its libraries under /lib */
    const char *qemu;      /* the emulator's program name */
    const char *go;        /* GOARCH */
    const char *rust;      /* rustc's target */
};

/* Where thread-local data lies. Registers of the same role but for this one are per-cpu bases. */
struct pl_thread_layout {
    pl_reg pointer;
    bool below;     /* the program's block ends at the pointer, rather than starting after it */
    uint8_t header; /* bytes that come between the pointer and such a block, before alignment */
    int32_t pointer_bias; /* how far the pointer is beyond where it would otherwise be */
    int32_t module_bias;  /* the same for the offsets that __tls_get_addr() takes */
    int32_t canary;       /* its offset from the pointer; 0 where it is a global */
    const char *getter;   /* a function that the ABI defines to return the pointer, or NULL */
};

struct pl_lifter;
struct pl_linking;
struct pl_unwinding;

struct pl_arch {
    const char *name;
    const char *const *machines; /* patterns for uname -m, the plain usual name first */
    uint16_t elf_machine;
    uint8_t word_size;
    bool big_endian;
    uint8_t instruction_alignment;
    uint16_t cache_line_size;

    const struct pl_register *registers;
    uint8_t register_count; /* index 0 included */
    pl_reg pc;
    pl_reg sp;
    pl_reg fp;
    pl_reg link;   /* PL_NO_REG where a call pushes its return address */
    pl_reg result; /* where a function returns an integer or a pointer */
    pl_reg arguments[8];
    uint8_t cfa_bias;         /* DWARF's frame address, less the caller's stack pointer */
    uint8_t caller_save_area; /* bytes above the caller's stack pointer that a callee may write */
    struct pl_thread_layout thread;

    /* Bits of a code pointer that select an instruction set, and are no part of its address. The
     * status register's status_mode_bit gives the same for the running instruction. */
    uint8_t mode_mask;
    pl_reg status;
    uint8_t status_mode_bit;
    /* Bits of a user-space return address that may hold a signature. */
    uint64_t signature_mask;
    /* Bytes from a function symbol to the entry that local callers use. May be NULL. */
    unsigned (*local_entry_offset)(uint8_t st_other);

    const struct pl_signal_trampoline *trampolines; /* ends with an entry of size 0 */
    const struct pl_linking *linking;
    const struct pl_lifter *lifter;
    const struct pl_unwinding *unwinding;
    struct pl_guest guest;
};

/* Every architecture, ending with NULL. */
extern const struct pl_arch *const pl_architectures[];

/* Each returns NULL if there is none such. A name may also be Debian's or uname's, in any case. */
const struct pl_arch *pl_arch_by_name(const char *name);
const struct pl_arch *pl_arch_by_machine(const char *machine);
const struct pl_arch *pl_arch_by_elf(unsigned machine, unsigned word_size, bool big_endian);

/* Each returns PL_NO_REG if there is none such. */
pl_reg pl_reg_by_dwarf(const struct pl_arch *arch, uint64_t number);
pl_reg pl_reg_by_perf(const struct pl_arch *arch, unsigned number);

static inline uint64_t pl_word_mask(const struct pl_arch *arch)
{
    return arch->word_size == 8 ? UINT64_MAX : UINT32_MAX;
}

/* The address in a code pointer, without mode bits or signature. */
static inline uint64_t pl_code_address(const struct pl_arch *arch, uint64_t pointer)
{
    return pointer & ~(arch->signature_mask | arch->mode_mask);
}

#endif
