/* Follows the system calls that bear on the recording. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SYSCALLS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SYSCALLS_H

#include "harness/recorder/plugin/qemu.h"

qemu_syscall_callback syscall_entered;
qemu_result_callback syscall_returned;

#endif
