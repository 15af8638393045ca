/* Executes the forms that only 32-bit code has; x86_64.S covers those that the two share. */

/* Runs an instruction on operands with bits set all over, so that a wrong width shows. */
.macro try instruction:vararg
    mov $0x89abcdef, %eax
    mov $0xf6543285, %ecx
    mov $0x4b5a6978, %edx
    mov %edx, (%ebx)
    cmp %eax, %edx
    \instruction
    setb %cl
.endm

    .text
    .globl main
main:
    pusha
    sub $64, %esp
    mov %esp, %ebx

    .irp operation, inc, dec, push, pop, bswap, mul, imul
    try \operation %ecx
    .endr
    .irp operation, daa, das, aaa, aas, aam, aad, cwtl, cltd, pushf, popf
    try \operation
    .endr
    try inc %ax
    try movsbl %ch, %eax
    try movswl (%ebx), %eax
    try cmovb %ecx, %eax
    try adc %ecx, (%ebx)
    try sbb %eax, %eax
    try shld %cl, %edx, %eax
    try shrd $5, %edx, %eax
    try lock cmpxchg8b (%ebx)
    try mov %gs:0, %eax
    try mov %gs, %eax
    try lea -3(%bx, %si), %eax
    try lea 0(%esi), %esi
    try andn %ecx, %edx, %eax
    try vmovd %xmm0, %eax
    try vmovdqu (%ebx), %ymm0
    vzeroupper

    enter $12, $0
    call 1f
1:  pop %eax
    leave
    mov $0x10002, %ecx
2:  addr16 loop 2b
    jcxz 3f
    ud2
3:  mov $20, %eax /* getpid */
    int $0x80

    add $64, %esp
    popa
    xor %eax, %eax
    ret

    .section .note.GNU-stack, "", @progbits
