/* For escapes.c: each function gives its argument a return address, and then jumps to it. */
    .macro links name, gap:vararg
    .p2align 2
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
#if defined(__x86_64__)
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    lea 1f(%rip), %rax
    push %rax
    jmp *%rdi
    \gap
1:  leave
    .cfi_def_cfa %rsp, 8
    ret
#elif defined(__i386__)
    push %ebp
    .cfi_def_cfa_offset 8
    .cfi_offset %ebp, -8
    mov %esp, %ebp
    .cfi_def_cfa_register %ebp
    sub $12, %esp
    movl $1f, (%esp)
    jmp *8(%ebp)
    \gap
1:  leave
    .cfi_def_cfa %esp, 4
    ret
#elif defined(__aarch64__)
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    adr x30, 1f
    br x0
    \gap
1:  ldp x29, x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
    ret
#elif defined(__arm__)
    push {r4, lr}
    .cfi_def_cfa_offset 8
    .cfi_offset lr, -4
    adr lr, 1f
    bx r0
    \gap
1:  pop {r4, pc}
#elif defined(__riscv)
    addi sp, sp, -16
    .cfi_def_cfa_offset 16
    sd ra, 8(sp)
    .cfi_offset ra, -8
    lla ra, 1f
    jr a0
    \gap
1:  ld ra, 8(sp)
    .cfi_restore ra
    addi sp, sp, 16
    .cfi_def_cfa_offset 0
    ret
#elif defined(__s390x__)
    stg %r14, 112(%r15)
    .cfi_offset 14, -48
    aghi %r15, -160
    .cfi_def_cfa_offset 320
    larl %r14, 1f
    br %r2
    \gap
1:  aghi %r15, 160
    .cfi_def_cfa_offset 160
    lg %r14, 112(%r15)
    br %r14
#else
    mflr 0
    std 0, 16(1)
    .cfi_offset lr, 16
    stdu 1, -32(1)
    .cfi_def_cfa_offset 32
    addis 4, 2, 1f@toc@ha
    addi 4, 4, 1f@toc@l
    mtlr 4
    mr 12, 3
    mtctr 3
    bctr
    \gap
1:  addi 1, 1, 32
    .cfi_def_cfa_offset 0
    ld 0, 16(1)
    mtlr 0
    blr
#endif
    .cfi_endproc
    .size \name, . - \name
    .endm

    .text
    links links_to_next
    links links_elsewhere, .long 0

    .section .note.GNU-stack, "", %progbits
