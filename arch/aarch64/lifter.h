/* The parts of aarch64's lifter, and the fields that most encodings share. */
#ifndef PLUMBLINE_ARCH_AARCH64_LIFTER_H
#define PLUMBLINE_ARCH_AARCH64_LIFTER_H

#include "arch/aarch64/registers.h"
#include "arch/arm/family.h"

/* Where the five-bit register fields start. */
enum a64_field {
    A64_RD = 0,
    A64_RT = 0,
    A64_RN = 5,
    A64_RA = 10,
    A64_RT2 = 10,
    A64_RM = 16,
    A64_RS = 16,
};

/* Register 31 is the stack pointer in some fields, and the zero register in the others. */
static inline pl_reg a64_register_or_sp(uint32_t word, enum a64_field field)
{
    return A64_X0 + (word >> field & 31);
}

/* PL_NO_REG for the zero register, so that a write to it is dropped. */
static inline pl_reg a64_register(uint32_t word, enum a64_field field)
{
    pl_reg reg = a64_register_or_sp(word, field);
    return reg == A64_SP ? PL_NO_REG : reg;
}

static inline struct pl_operand a64_operand(pl_reg reg)
{
    return reg ? lift_register(reg) : lift_constant(0);
}

static inline struct pl_operand a64_read(uint32_t word, enum a64_field field)
{
    return a64_operand(a64_register(word, field));
}

/* The width of an instruction that has a form for w registers and one for x registers. */
static inline unsigned a64_width(uint32_t word)
{
    return arm_bit(word, 31) ? 8 : 4;
}

/* dst = the pointer in src, with other signature bits. */
static inline void a64_change_signature(struct lift *lift, pl_reg dst, pl_reg src)
{
    lift_clobber(lift, dst)->a = lift_register(src);
}

/* Rm, extended as bits 15 to 13 say, for an operation of the given width. */
struct pl_operand a64_extended(struct lift *lift, uint32_t word, unsigned width);

void a64_lift_integer(struct lift *lift, uint32_t word);
void a64_lift_control(struct lift *lift, uint32_t word);
void a64_lift_memory(struct lift *lift, uint32_t word);
void a64_lift_vector(struct lift *lift, uint32_t word);

#endif
