/*
 * The families of RISC-V instructions, by major opcode. Each function lifts a 32-bit instruction,
 * or emits nothing and returns false if it does not know the encoding.
 */
#ifndef PLUMBLINE_ARCH_RISCV64_FAMILIES_H
#define PLUMBLINE_ARCH_RISCV64_FAMILIES_H

#include "arch/riscv64/encoding.h"

#include <glib.h>

bool rv_lift_arithmetic(struct lift *lift, uint32_t word);
bool rv_lift_access(struct lift *lift, uint32_t word);
bool rv_lift_atomic(struct lift *lift, uint32_t word);

/* Gives the text of an instruction that capstone lacks. Otherwise capstone's stays. */
G_GNUC_PRINTF(2, 3) void rv_describe(struct lift *lift, const char *format, ...);

/* A general register's name in assembly. */
const char *rv_name(const struct lift *lift, pl_reg reg);

/* dst = b if the condition holds of how a compares with b, and else a. */
void rv_select(struct lift *lift, unsigned width, enum pl_condition condition, pl_reg dst,
               struct pl_operand a, struct pl_operand b);

#endif
