/*
 * A vdso for a QEMU that has none. It has the signal trampolines, with unwind tables as the
 * kernel's have, since profilers rely on those to get through a signal frame.
 */
#ifndef PLUMBLINE_HARNESS_RECORDER_VDSO_H
#define PLUMBLINE_HARNESS_RECORDER_VDSO_H

#include "harness/recorder/channel.h"
#include "harness/support/error.h"

bool vdso_make(const struct pl_arch *arch, struct vdso *vdso, struct pl_error *error);

#endif
