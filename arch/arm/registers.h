/* Indexes into arm's register table. */
#ifndef PLUMBLINE_ARCH_ARM_REGISTERS_H
#define PLUMBLINE_ARCH_ARM_REGISTERS_H

enum {
    A32_R0 = 1, /* to r15 */
    A32_SP = A32_R0 + 13,
    A32_LR,
    A32_PC,
    A32_CPSR,
    A32_TPIDRURO,
};

#endif
