/* Indexes into aarch64's register table. */
#ifndef PLUMBLINE_ARCH_AARCH64_REGISTERS_H
#define PLUMBLINE_ARCH_AARCH64_REGISTERS_H

enum {
    A64_X0 = 1, /* to x30 */
    A64_FP = A64_X0 + 29,
    A64_LR,
    A64_SP,
    A64_PC,
    A64_TPIDR_EL0,
    A64_TPIDR_EL1,
    A64_VG, /* the length of an SVE vector, in units of 8 bytes; 0 without SVE */
};

#endif
