/*
 * On two architectures, unwinders get through a signal frame by the kernel's vdso, which QEMU 7.2
 * does not give. They must not be blamed for that.
 */
#ifndef PLUMBLINE_HARNESS_GUEST_SIGNAL_FRAME_H
#define PLUMBLINE_HARNESS_GUEST_SIGNAL_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>

static inline bool is_signal_frame_odd(void)
{
#if defined(__powerpc64__) || defined(__i386__)
    return !getauxval(AT_SYSINFO_EHDR);
#else
    return false;
#endif
}

#ifdef __powerpc64__
/* A trampoline that is never run, with the unwind table that the vdso's would have. QEMU saves the
 * registers 376 bytes above the stack pointer. Columns 65 and 67 are the link register and the pc.
 */
__asm__(".pushsection .text\n"
        ".cfi_startproc simple\n"
        ".cfi_signal_frame\n"
        ".cfi_return_column 67\n"
        ".cfi_def_cfa 1, 0\n"
        ".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        ".cfi_offset \\n, 376 + 8 * \\n\n"
        ".endr\n"
        ".cfi_offset 65, 376 + 288\n"
        ".cfi_offset 67, 376 + 256\n"
        "nop\n"
        "described_trampoline: nop\n"
        ".cfi_endproc\n"
        ".popsection");
extern const char described_trampoline[] __attribute__((visibility("hidden")));
#endif

/* Makes the handler whose frame address is given seem to return to a trampoline that unwinders can
 * get through. Returns the place of its return address, which is to be put back, or NULL if nothing
 * was changed. */
static inline volatile uintptr_t *pose_as_kernel(volatile uintptr_t *frame)
{
#ifdef __powerpc64__
    if (is_signal_frame_odd()) {
        frame[2] = (uintptr_t)described_trampoline;
        return &frame[2];
    }
#endif
    (void)frame;
    return NULL;
}

#endif
