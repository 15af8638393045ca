/* Indexes into riscv64's register table. That of x1 to x31 is the register's own number. */
#ifndef PLUMBLINE_ARCH_RISCV64_REGISTERS_H
#define PLUMBLINE_ARCH_RISCV64_REGISTERS_H

enum {
    RV_RA = 1,
    RV_SP,
    RV_GP,
    RV_TP,
    RV_T0,
    RV_FP = 8,
    RV_A0 = 10,
    RV_A7 = 17,
    RV_PC = 32,
};

#endif
