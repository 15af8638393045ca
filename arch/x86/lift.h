/* The lifter that x86_64 and i686 share. They differ by the word size in their tables. */
#ifndef PLUMBLINE_ARCH_X86_LIFT_H
#define PLUMBLINE_ARCH_X86_LIFT_H

#include "arch/lift.h"
#include "arch/x86/encoding.h"

void x86_lift(struct lift *lift);
bool x86_lift_common(struct lift *lift);

/* Lifts an instruction whose size has been set. */
void x86_lift_parsed(struct lift *lift, const struct x86_encoding *encoding);

unsigned x86_measure(const struct lift *lift);

#endif
