/* Indexes into s390x's register table. */
#ifndef PLUMBLINE_ARCH_S390X_REGISTERS_H
#define PLUMBLINE_ARCH_S390X_REGISTERS_H

enum {
    S390_R0 = 1,            /* to r15 */
    S390_F0 = S390_R0 + 16, /* to f15 */
    S390_PC = S390_F0 + 16,
    S390_A0, /* the high half of the thread pointer */
    S390_A1, /* its low half */
};

#endif
