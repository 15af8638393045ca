/* Indexes into ppc64le's register table. */
#ifndef PLUMBLINE_ARCH_PPC64LE_REGISTERS_H
#define PLUMBLINE_ARCH_PPC64LE_REGISTERS_H

enum {
    POWER_R0 = 1, /* to r31 */
    POWER_PC = POWER_R0 + 32,
    POWER_LR,
    POWER_CTR,
};

#endif
