/*
 * The families of x86 instructions. Each function lifts the instruction if it is one of its own,
 * and otherwise emits nothing and returns false.
 */
#ifndef PLUMBLINE_ARCH_X86_FAMILIES_H
#define PLUMBLINE_ARCH_X86_FAMILIES_H

#include "arch/x86/operands.h"

/* These go by the opcode alone, and are for the legacy scheme only. */
bool x86_lift_move(struct x86 *x86);
bool x86_lift_arithmetic(struct x86 *x86);
bool x86_lift_bits(struct x86 *x86);
bool x86_lift_control(struct x86 *x86);
bool x86_lift_string(struct x86 *x86);
bool x86_lift_x87(struct x86 *x86);

/* The instructions on general registers in the VEX scheme. */
bool x86_lift_bmi(struct x86 *x86);

bool x86_lift_system(struct x86 *x86);

/* Takes whole regions of the opcode maps, so it comes after the others. */
bool x86_lift_vector(struct x86 *x86);

#endif
