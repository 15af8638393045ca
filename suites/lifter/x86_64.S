/* Executes the x86_64 forms that workload.c misses. rbx points at a scratch buffer throughout. */

/* Runs an instruction on operands with bits set all over, so that a wrong width shows. */
.macro try instruction:vararg
    movabs $0x8123456789abcdef, %rax
    movabs $0xfedcba98f6543285, %rcx
    movabs $0x7f1e2d3c4b5a6978, %rdx
    mov %rdx, (%rbx)
    mov $3, %esi
    cmp %rax, %rdx
    \instruction
    /* Each condition that maps is read, so that wrong flags show. */
    .irp condition, e, b, be, l, le
    set\condition %dil
    .endr
.endm

.macro each_width operation
    try \operation %cl, %al
    try \operation %ch, %ah
    try \operation %cx, %ax
    try \operation %ecx, %eax
    try \operation %rcx, %rax
    try \operation %eax, %eax
    try \operation %ah, (%rbx)
    try \operation %rcx, (%rbx)
.endm

    .text
    .globl main
main:
    push %rbx
    lea buffer(%rip), %rbx

    .irp operation, add, or, adc, sbb, and, sub, xor, cmp, test, mov
    each_width \operation
    try \operation (%rbx), %dh
    try \operation $-3, %al
    try \operation $0x12345, %eax
    try \operation $-3, %rcx
    try \operation\()w $0x8001, (%rbx)
    .endr
    .irp operation, xchg, xadd, cmpxchg
    each_width \operation
    try \operation %ecx, %edx
    .endr
    .irp operation, inc, dec, not, neg, mul, imul
    .irp operand, %ch, %cx, %ecx, %rcx
    try \operation \operand
    .endr
    try \operation\()l (%rbx)
    .endr
    .irp operation, rol, ror, rcl, rcr, shl, shr, sar
    .irp operand, %ah, %al, %ax, %eax, %rax
    try \operation \operand
    try \operation $11, \operand
    try \operation %cl, \operand
    .endr
    try \operation\()l %cl, (%rbx)
    .endr
    .irp operation, shld, shrd
    try \operation $7, %edx, %eax
    try \operation %cl, %rdx, %rax
    try \operation %cl, %edx, (%rbx)
    .endr
    .irp operation, bt, bts, btr, btc
    try \operation $35, %rax
    try \operation %ecx, %eax
    try \operation\()l $3, (%rbx)
    mov $-70, %r8
    try \operation %r8, 64(%rbx, %rsi, 8)
    try \operation %r8d, buffer + 64(%rip)
    .endr
    .irp condition, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g
    try cmov\condition %ecx, %eax
    try cmov\condition (%rbx), %ax
    try set\condition %ah
    .endr
    .irp operation, movzb, movsb
    try \operation\()w %ch, %ax
    try \operation\()l %ch, %eax
    try \operation\()q (%rbx), %rax
    .endr
    .irp operation, cbtw, cwtl, cltq, cwtd, cltd, cqto, lahf, sahf, stc, cmc, rdtsc, pause, mfence
    try \operation
    .endr
    .irp operation, bsf, bsr, tzcnt, lzcnt, popcnt, movbe, crc32q, adcx, adox, blsi, blsr, blsmsk
    try \operation (%rbx), %rax
    .endr
    .irp operation, andn, mulx, pdep, pext
    try \operation %ecx, %edx, %eax
    try \operation (%rbx), %rcx, %rax
    .endr
    mov $0x0905, %r8d
    .irp operation, shlx, shrx, sarx, bzhi, bextr
    try \operation %r8d, %edx, %eax
    try \operation %r8, (%rbx), %rax
    .endr
    try rorx $9, %ecx, %eax
    try imul $-7, (%rbx), %ax
    try movnti %eax, (%rbx)
    try movbe %ax, (%rbx)
    try xlat
    try lock cmpxchg8b (%rbx)
    try lock cmpxchg16b (%rbx)
    try prefetcht0 (%rax)
    try nopw 8(%rax, %rax)
    try mov %fs:0, %rax
    try movabs %fs:16, %eax
    try mov %fs:1(%esi, %esi, 4), %eax
    try rdfsbase %rax
    try wrgsbase %rbx
    try mov %gs:(, %rsi, 4), %eax
    .irp address, "(%rcx)", "-9(%rcx, %rcx, 4)", "7(, %rcx, 8)", "(%rcx, %rdx, 2)", "5(%ecx, %edx)"
    try lea \address, %rax
    try lea \address, %eax
    try lea \address, %ax
    .endr

    /* The stack, and transfers. */
    enter $24, $0
    pushq (%rbx)
    pushw $5
    pop %ax
    pushf
    popf
    push %rsp
    popq (%rsp)
    push %rsp
    pop %rsp
    call 1f
1:  pop %rax
    enter $8, $2
    leave
    leave
    mov $3, %ecx
2:  loop 2b
    jrcxz 3f
    ud2
3:  push %rax
    call drop_argument

    /* Strings, in both directions. */
    .irp direction, std, cld
    \direction
    .irp operation, movsb, movsq, stosw, lodsb, lodsl, scasl, cmpsb
    lea 128(%rbx), %rsi
    lea 256(%rbx), %rdi
    \operation
    setb %dl
    mov $3, %ecx
    rep \operation
    .endr
    .endr

    /* x87. */
    .irp operation, flds, fldl, fldt, filds, fildl, fildll, fbld, fadds, faddl, fiadds, fiaddl, \
        fsts, fstl, fstps, fstpl, fstpt, fists, fistl, fistpll, fisttps, fisttpl, fisttpll, fbstp, \
        fnstsw, fnstcw, fldcw, fnstenv, fldenv, fnsave, frstor, fxsave, fxrstor, stmxcsr, ldmxcsr
    \operation (%rbx)
    .endr
    try fnstsw %ax
    try fucomi %st(1), %st
    fninit

    /* Vectors. */
    .irp operation, movss, movsd, movups, movlps, movhpd, movdqu, movd, movq, vmovss, vmovdqa
    \operation (%rbx), %xmm0
    \operation %xmm0, (%rbx)
    .endr
    .irp operation, movddup, movshdup, cvtsi2sdl, cvtsi2ssq, cvtps2pd, cvtdq2pd, cvtss2sd, sqrtsd, \
        addps, psllq, pshufb, pmovzxbw, pmovsxbd, pmovzxbq, pmovsxwq, aesenc, ptest, comiss, ucomisd
    try \operation (%rbx), %xmm0
    .endr
    .irp operation, vmovddup, vbroadcastss, vbroadcastsd, vbroadcasti128, vpbroadcastb, \
        vpbroadcastw, vpmovzxbd, vpmovsxdq, vcvtps2pd, vcvtph2ps, vptest, vlddqu
    try \operation (%rbx), %ymm0
    .endr
    .irp operation, pextrb, pextrw, pextrd, extractps
    try \operation $1, %xmm0, %eax
    try \operation $1, %xmm0, (%rbx)
    .endr
    .irp operation, pinsrb, pinsrw, pinsrd, pinsrq, insertps, pcmpistri, pcmpistrm
    try \operation $1, (%rbx), %xmm0
    .endr
    try cvttsd2si (%rbx), %eax
    try movmskps %xmm0, %eax
    vextracti128 $1, %ymm0, (%rbx)
    vinserti128 $1, (%rbx), %ymm0, %ymm0
    vfmadd231pd (%rbx), %ymm0, %ymm0
    vpcmpeqd %ymm1, %ymm1, %ymm1
    vpmaskmovd (%rbx), %ymm1, %ymm0
    vmaskmovps %ymm0, %ymm1, (%rbx)
    mov %rbx, %rdi
    maskmovdqu %xmm1, %xmm0
    vpxor %ymm2, %ymm2, %ymm2
    vpgatherdd %ymm1, (%rbx, %ymm2, 4), %ymm0
    vzeroupper
    movq (%rbx), %mm0
    paddb (%rbx), %mm0
    movntq %mm0, (%rbx)
    emms

    xor %eax, %eax
    pop %rbx
    ret

drop_argument:
    ret $8

    .bss
    .balign 64
buffer:
    .skip 1024

    .section .note.GNU-stack, "", @progbits
