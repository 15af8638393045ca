/* The lifter that x86_64 and i686 share. They differ by the word size in their tables. */
#ifndef PLUMBLINE_ARCH_X86_LIFT_H
#define PLUMBLINE_ARCH_X86_LIFT_H

#include "arch/lift.h"

void x86_lift(struct lift *lift);
unsigned x86_measure(const struct lift *lift);

#endif
