/* Indexes into the register tables of x86_64 and i686, in encoding order. i686 ends at X86_GS. */
#ifndef PLUMBLINE_ARCH_X86_REGISTERS_H
#define PLUMBLINE_ARCH_X86_REGISTERS_H

enum {
    X86_AX = 1,
    X86_CX,
    X86_DX,
    X86_BX,
    X86_SP,
    X86_BP,
    X86_SI,
    X86_DI,
    X86_IP,
    X86_FS, /* the segments' bases */
    X86_GS,
    X86_R8, /* to r15 */
};

#endif
