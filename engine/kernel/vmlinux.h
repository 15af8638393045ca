/* The kernel's own ELF file. */
#ifndef PLUMBLINE_ENGINE_KERNEL_VMLINUX_H
#define PLUMBLINE_ENGINE_KERNEL_VMLINUX_H

#include "engine/space/finder.h"

/* Looks where distributions and perf keep it. Without a build id, which may be NULL, only files
 * that are named for the recorded release are taken. */
struct pl_image *pl_vmlinux_find(const struct finder *finder, const char *build_id);

/* The link-time address of a symbol of any kind, or 0. */
uint64_t pl_vmlinux_address(struct pl_image *image, const char *name);

/* In hexadecimal, to be freed; NULL if it is not to be had. */
char *pl_running_kernel_build_id(void);

#endif
