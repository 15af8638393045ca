/* Executes the riscv64 forms that workload.c misses. a3 points at a scratch buffer throughout. */
    .option arch, +zba, +zbb, +zbc, +zbs

/* Runs an instruction on operands with bits set all over, so that a wrong width shows. */
.macro try instruction:vararg
    mv a0, t3
    mv a1, t4
    sd t3, (a3)
    \instruction
.endm

    .text
    .globl main
main:
    addi sp, sp, -496
    sd ra, 488(sp)
    mv a3, sp
    li t3, 0x8123456789abcdef
    li t4, 0x7edcba9876543265

    .irp operation, add, addw, sub, subw, and, or, xor, sll, sllw, srl, srlw, sra, sraw, slt, sltu, \
        mul, mulw, mulh, mulhsu, mulhu, div, divuw, rem, remuw, add.uw, sh1add, sh2add, sh3add, \
        sh1add.uw, sh2add.uw, sh3add.uw, andn, orn, xnor, min, minu, max, maxu, rol, rolw, ror, \
        rorw, clmul, clmulh, clmulr, bclr, bset, binv, bext
    try \operation a2, a0, a1
    try \operation a0, a0, a1
    try \operation a0, a1, a0
    try \operation a0, a0, a0
    try \operation a2, zero, a0
    try \operation a2, a0, zero
    try \operation zero, a0, a1
    .endr
    .irp operation, addi, addiw, andi, ori, xori, slti, sltiu
    .irp immediate, 0, -1, 31, -2048
    try \operation a0, a0, \immediate
    try \operation a0, zero, \immediate
    .endr
    .endr
    .irp operation, slli, slliw, srli, srliw, srai, sraiw, slli.uw, rori, roriw, bclri, bseti, \
        binvi, bexti
    .irp count, 0, 1, 31
    try \operation a0, a0, \count
    .endr
    .endr
    .irp operation, slli, srli, srai, slli.uw, rori, bclri, bseti, binvi, bexti
    try \operation a0, a0, 63
    .endr
    .irp operation, sext.b, sext.h, zext.h, zext.w, clz, clzw, ctz, ctzw, cpop, cpopw, orc.b, rev8
    try \operation a2, a0
    .endr
    .irp operation, swap, add, and, or, xor, min, minu, max, maxu
    try amo\operation\().w a1, a1, (a3)
    try amo\operation\().d a2, a1, (a3)
    try amo\operation\().w zero, zero, (a3)
    .endr

    /* One bit of an offset at a time, since the compressed forms shuffle them. */
    .irp offset, 0, 8, 16, 32, 64, 128, 256
    .irp base, a3, sp
    .irp operation, sb, sh, sw, sd, lb, lbu, lh, lhu, lw, lwu, ld
    try \operation a0, \offset(\base)
    .endr
    .irp operation, fsw, fsd, flw, fld
    \operation fa0, \offset(\base)
    .endr
    .endr
    addi a0, sp, \offset + 4
    .endr
    .irp distance, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048
    .irp jump, j, "bnez a3,", "bltu t4, t3,"
    \jump 1f
    .skip \distance
1:
    .endr
    .endr

    try lui a0, 0xfffff
    try lui a0, 0x80000
    try fcvt.l.d a0, fa0
    try fmv.x.w a0, fa0
    try feq.d a0, fa0, fa0
    try frcsr a0
    try rdtime a0
    fence
    fence.i
    .insn 4, 0x0100000f /* pause */

    jal 2f
2:  jal t0, millicode
    lla ra, leaf - 8
    jalr 8(ra)
    lla ra, leaf
    jalr ra

    ld ra, 488(sp)
    addi sp, sp, 496
    li a0, 0
    ret

millicode:
    jr t0

leaf:
    ret

    .section .note.GNU-stack, "", @progbits
