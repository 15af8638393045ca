/* Executes the forms that workload.c misses, for check_lifter. Needs QEMU's default processor. */
    .arch armv8.5-a+sve2+memtag+crc

/* Runs an instruction on fresh operands: values in x1 to x3, a place in x4, an index in x5. */
.macro try instruction:vararg
    bl refresh
    \instruction
.endm

    .text
refresh:
    madd x19, x19, x20, x20
    ror x1, x19, #7
    ror x2, x19, #29
    ror x3, x19, #47
    mov x4, x21
    and x5, x1, #15
    cmp x2, x3
    ret

.macro integers r, top
    .irp op, add, adds, sub, subs, and, ands, orr, eor, bic, bics, orn, eon
    .irp shift, lsl #0, lsl #3, lsr #\top, asr #9
    try \op \r\()1, \r\()2, \r\()1, \shift
    .endr
    .endr
    .irp op, add, subs
    .irp extension, uxtb, uxth #1, uxtw #2, sxtb #3, sxth #4, sxtw
    try \op \r\()1, \r\()2, w3, \extension
    .endr
    .endr
    .irp op, adc, adcs, sbc, sbcs, lsl, lsr, asr, ror, mul, mneg, udiv, sdiv
    try \op \r\()1, \r\()2, \r\()1
    .endr
    .irp op, sbfm, bfm, ubfm
    .irp rotation, 0, 1, 8, 24, \top
    .irp bit, 0, 7, 15, 23, 31, \top
    try \op \r\()1, \r\()2, #\rotation, #\bit
    .endr
    .endr
    .endr
    .irp condition, eq, ne, hs, lo, mi, vs, hi, ls, ge, lt, gt, le, al
    .irp op, csel, csinc, csinv, csneg
    try \op \r\()1, \r\()1, \r\()2, \condition
    try \op \r\()1, \r\()2, \r\()1, \condition
    .endr
    try cmn \r\()5, #0
    csel x1, x2, x3, \condition
    try adds \r\()1, \r\()1, #9
    csel x1, x2, x3, \condition
    try ccmp \r\()1, #3, #6, \condition
    csel x1, x2, x3, \condition
    .endr
    .irp op, movz, movn, movk
    try \op \r\()1, #0x8765, lsl #16
    .endr
    try eor \r\()1, \r\()2, #0x3c3c3c3c3c3c3c3c >> (63 - \top)
    try extr \r\()1, \r\()2, \r\()1, #0
    try extr \r\()1, \r\()2, \r\()1, #13
    try msub \r\()1, \r\()2, \r\()3, \r\()1
.endm

.macro single op, reg, scale
    try \op \reg, [x4, #32]
    try \op \reg, [x4, #-3]
    try \op \reg, [x4, #-16]!
    try \op \reg, [x4], #16
    try \op \reg, [x4, x5]
    try \op \reg, [x4, w5, sxtw #\scale]
.endm

.macro pair op, first, second
    try \op \first, \second, [x4, #32]
    try \op \first, \second, [x4, #-32]!
    try \op \first, \second, [x4], #32
.endm

.macro every_size op
    single \op\()b, w1, 0
    single \op\()h, w1, 1
    single \op, w1, 2
    single \op, x1, 3
    single \op, b0, 0
    single \op, h0, 1
    single \op, s0, 2
    single \op, d0, 3
    single \op, q0, 4
.endm

.macro pairs r
    pair ldp, \r\()1, \r\()2
    pair stp, \r\()1, \r\()2
    try ldnp \r\()4, \r\()1, [x4]
    try ldr \r\()1, literal
.endm

.macro atomic op
    try \op x1, x2, [x4]
    try \op\()alh w1, w1, [x4]
.endm

.macro memory
    every_size ldr
    every_size str
    .irp reg, w1, x1
    single ldrsb, \reg, 0
    single ldrsh, \reg, 1
    .endr
    single ldrsw, x1, 2
    .irp r, w, x, s, d, q
    pairs \r
    .endr
    pair ldpsw, x1, x2
    pair stgp, x1, x2
    try ldrsw x1, literal
    try ldtr x1, [x4, #-8]
    try ldapursh w1, [x4, #-2]
    try stlur x1, [x4, #8]
    try ldapr x1, [x4]
    try prfm pldl1keep, [x4, x5]
    try stg x4, [x4], #32
    try ldxp x1, x2, [x4]
    stxp w3, x2, x1, [x4]
    try casp x2, x3, x0, x1, [x4]
    .irp op, ldadd, ldclr, ldeor, ldset, ldsmax, ldsmin, ldumax, ldumin, swp, cas
    atomic \op
    .endr
.endm

.macro structures op, predicate
    try \op\()1 {v0.8b-v2.8b}, [x4], #24
    try \op\()1 {v0.2d-v3.2d}, [x4], x5
    try \op\()2 {v0.4s, v1.4s}, [x4], #32
    try \op\()3 {v0.h-v2.h}[5], [x4], #6
    try \op\()4 {v0.d-v3.d}[1], [x4], #32
    try \op\()1 {v0.s}[3], [x4]
    ptrue p0.b
    index z1.d, #0, #8
    try \op\()1w z0.s, \predicate, [x4, x5, lsl #2]
    try \op\()1b z0.b, \predicate, [x4, #1, mul vl]
    try \op\()1d z0.d, \predicate, [x4, z1.d]
    try \op\()r z0, [x4]
.endm

.macro vectors
    structures ld, p0/z
    structures st, p0
    try ld3r {v0.4s-v2.4s}, [x4], #12
    try ld1rsh z0.s, p0/z, [x4, #6]
    try ld1rqw z0.s, p0/z, [x4, #-32]
    try umov w1, v0.b[3]
    try smov x1, v0.h[1]
    try fmov x1, v0.d[1]
    try fcvtzu x1, d0, #3
    try incw x1
    try lastb w1, p0, z0.s
    try addvl sp, sp, #-1
    try addvl sp, sp, #1
    .irp setter, "fcmp d0, d1", "fjcvtzs w1, d0", "whilelo p1.b, x1, x2", "ptest p0, p1.b", \
        "cmpeq p1.b, p0/z, z0.b, #0", "ptrues p1.d", "cfinv", "axflag", "msr nzcv, x1", "setf8 w1"
    try \setter
    cset x1, hi
    .endr
.endm

    .globl main
    .type main, %function
main:
    paciasp
    stp x29, x30, [sp, #-48]!
    stp x19, x20, [sp, #16]
    stp x21, x22, [sp, #32]
    ldr x20, =6364136223846793005
    adrp x21, place
    add x21, x21, :lo12:place
    mov x22, #16
1:
    integers w, 31
    integers x, 63
    .irp op, smaddl, smsubl, umaddl, umsubl
    try \op x1, w2, w3, x1
    .endr
    memory
    vectors
    try pacdza x4
    ldraa x1, [x4, #-8]!
    adr x30, refresh
    blr x30
    adr x1, signed_return
    paciza x1
    blraaz x1
    sub x22, x22, #1
    cbnz x22, 1b

    mov w0, #0
    ldp x19, x20, [sp, #16]
    ldp x21, x22, [sp, #32]
    ldp x29, x30, [sp], #48
    autiasp
    ret
    .size main, . - main

signed_return:
    pacibsp
    retab

    .balign 16
literal:
    .quad 0x8899aabbccddeeff, 0x0011223344556677

    .bss
    .balign 16
    .skip 1024
place:
    .skip 1024

    .section .note.GNU-stack, "", %progbits
