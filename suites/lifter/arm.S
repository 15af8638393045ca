/* Executes the forms that workload.c misses, in ARM and in Thumb code, for check_lifter. */
    .syntax unified
    .arch armv8-a
    .fpu neon-fp-armv8

/* Runs an instruction on fresh operands: values in r0 to r3, a place in r4, an index in r5. */
.macro try instruction:vararg
    bl refresh
    \instruction
.endm

    .text
    .arm
    .type refresh, %function
refresh:
    mla r8, r8, r9, r9
    ror r0, r8, #3
    ror r1, r8, #7
    ror r2, r8, #13
    ror r3, r8, #23
    mov r4, r10
    and r5, r1, #60
    cmp r2, r3
    bx lr

.macro operate op, second:vararg
    try \op\()s r1, r1, \second
    it hi
    \op\()hi r1, r2, \second
.endm

.macro integers
    .irp op, and, eor, sub, rsb, add, adc, sbc, orr, bic
    .irp second, r3, #0, #0xff000000, #0x3fc, "r1, lsl #3", "r1, lsr #32", "r1, asr #32", \
        "r1, ror #9", "r1, rrx"
    operate \op, \second
    .endr
    .endr
    .irp op, lsls, lsrs, asrs, rors
    try \op r1, r1, r5
    try \op r1, r2, r3
    .endr
    .irp condition, eq, ne, hs, lo, mi, vs, hi, ls, ge, lt, gt, le
    try cmn r1, #9
    itttt \condition
    add\condition r1, r1, r2
    mul\condition r1, r2, r1
    cmp\condition r1, r2
    subs\condition r1, r1, r3
    it \condition
    mvn\condition r1, r2
    .endr
    .irp op, sxtb, sxth, uxtb, uxth, uxtb16
    try \op r1, r2
    try \op r1, r2, ror #24
    .endr
    .irp op, sxtab, sxtah, uxtab, uxtah, smulbb, smmul, sdiv, uadd8, sel, qadd, pkhbt
    try \op r1, r2, r3
    .endr
    .irp op, mla, mls, umull, smull, umlal, smlal, umaal, smlabb, smlalbb, smlald, usada8
    try \op r0, r1, r2, r3
    .endr
    .irp op, sbfx, ubfx, bfi
    .irp field, "#0, #8", "#3, #16", "#5, #9", "#20, #12", "#0, #32"
    try \op r1, r2, \field
    .endr
    .endr
    .irp op, rev, revsh, rbit, clz, negs, mvns, tst, teq
    try \op r1, r2
    .endr
    try bfc r1, #4, #9
    try movt r1, #0x8765
    try usat r1, #7, r2
    try mrs r1, apsr
    try msr apsr_nzcvq, r1
    it hi
    movhi r1, r2
.endm

.macro memory
    .irp op, ldr, ldrb, ldrh, ldrsb, ldrsh, str, strb, strh
    .irp address, "[r4, #8]", "[r4, #-8]", "[r4, #-8]!", "[r4], #8", "[r4], #-8", "[r4, r5]"
    try \op r1, \address
    .endr
    .endr
    .irp op, ldrd, strd
    try \op r2, r3, [r4, #-8]!
    try \op r2, r3, [r4], #8
    try \op r4, r5, [r4, #8]
    .endr
    .irp op, ldmia, ldmdb, stmia, stmdb
    try \op r4!, {r0, r2, r3}
    try \op r4, {r1, r4, r5}
    .endr
    .irp size, , b, h
    try lda\size r1, [r4]
    try stl\size r1, [r4]
    try ldaex\size r1, [r4]
    stlex\size r3, r2, [r4]
    .endr
    try ldrt r1, [r4]
    try pld [r4, r5]
    b 1f
    .balign 8
2:  .word 0x8899aabb, 0xccddeeff
1:  ldrsh r1, 2b
    ldrd r2, r3, 2b
    vldr d0, 2b
    adr r1, 2b
.endm

.macro structures op
    try \op\()r s0, [r4, #-8]
    try \op\()mia r4!, {s0-s4}
    try \op\()mdb r4!, {d0-d2}
    try \op\()1.8 {d0-d2}, [r4]!
    try \op\()2.16 {d0-d3}, [r4], r5
    try \op\()3.16 {d0[1], d1[1], d2[1]}, [r4]!
    try \op\()4.32 {d0, d2, d4, d6}, [r4]!
.endm

.macro vectors
    structures vld
    structures vst
    try vld2.32 {d0[], d1[]}, [r4]!
    try vmov r1, r2, d0
    try vmov.u8 r1, d0[3]
    try vmrs r1, fpscr
    try vselge.f64 d0, d1, d2
    try vrinta.f32 s0, s1
.endm

/* Each jump skips a trap. */
    .type in_arm, %function
in_arm:
    push {r4, lr}
    integers
    memory
    vectors
    try rscs r1, r2, r3, ror r5
    try ldr r1, [r4, -r5, lsl #2]!
    try ldrh r1, [r4], -r5
    try ldrd r2, r3, [r4, r5]
    .irp op, ldmib, ldmda, stmib, stmda
    try \op r4!, {r0, r2, r3}
    .endr
    try str pc, [r4]
    mov r1, #1
    add pc, pc, r1, lsl #2
    udf #0
    udf #0
    adr r1, 1f
    str r1, [r4]
    ldr pc, [r4]
    udf #0
1:  mov ip, sp
    push {fp, ip, lr, pc}
    sub fp, ip, #4
    adr r1, 1f
    str r1, [fp, #-4]
    ldmdb fp, {fp, sp, pc}
    udf #0
1:  pop {r4, lr}
    mov pc, lr

    .thumb
    .type in_thumb, %function
in_thumb:
    push {r4, lr}
    integers
    memory
    vectors
    .irp constant, 0x00ab00ab, 0xab00ab00, 0xabababab
    try orn r1, r2, #\constant
    .endr
    try subw r1, r2, #0xabc
    movs r1, #1
    tbh [pc, r1, lsl #1]
2:  .short 0, (1f - 2b) / 2
    udf #0
1:  movs r1, #2
    add pc, r1
    udf #0
    udf #0
    .balign 4
    bx pc
    udf #0
    .arm
    adr lr, leaf
    blx lr
    pop {r4, pc}

leaf:
    bx lr

    .globl main
    .type main, %function
main:
    push {r4-r10, lr}
    ldr r9, =1664525
    ldr r10, 3f
2:  add r10, pc, r10
    mov r6, #16
1:  bl in_arm
    bl in_thumb
    subs r6, r6, #1
    bne 1b
    mov r0, #0
    pop {r4-r10, pc}
3:  .word place - (2b + 8)
    .size main, . - main

    .bss
    .balign 16
    .skip 1024
place:
    .skip 1024

    .section .note.GNU-stack, "", %progbits
