/*
 * What the ARM, Thumb and A64 instruction sets have in common.
 *
 * Their lifters take an instruction's validity and text from capstone, and its meaning from the
 * bits of its encoding, as the Arm Architecture Reference Manual lays them out.
 */
#ifndef PLUMBLINE_ARCH_ARM_FAMILY_H
#define PLUMBLINE_ARCH_ARM_FAMILY_H

#include "arch/lift.h"

/* A class of encodings. In a table the first match wins, and the last entry has a mask of 0. */
struct arm_form {
    uint32_t mask;
    uint32_t value;
    void (*lift)(struct lift *lift, uint32_t word); /* NULL if there is nothing to follow */
};

enum arm_shift {
    ARM_LSL,
    ARM_LSR,
    ARM_ASR,
    ARM_ROR,
};

enum {
    ARM_CONDITION_ALWAYS = 14
};

static inline bool arm_bit(uint32_t word, unsigned position)
{
    return word >> position & 1;
}

void arm_lift_form(struct lift *lift, const struct arm_form *forms, uint32_t word);

/* The meaning of a four-bit condition code. */
enum pl_condition arm_condition(unsigned code);

/* Like lift_compute() and lift_value(), but they fold constants and drop an operand of zero that
 * changes nothing, which turns most aliases into copies. The value may be wider than width. */
void arm_compute(struct lift *lift, enum pl_op_kind kind, unsigned width, pl_reg dst,
                 struct pl_operand a, struct pl_operand b);
struct pl_operand arm_value(struct lift *lift, enum pl_op_kind kind, unsigned width,
                            struct pl_operand a, struct pl_operand b);

/* The count of a rotation must be less than the width in bits. */
void arm_shift(struct lift *lift, enum arm_shift shift, unsigned width, pl_reg dst,
               struct pl_operand a, struct pl_operand count);
struct pl_operand arm_shifted(struct lift *lift, enum arm_shift shift, unsigned width,
                              struct pl_operand a, struct pl_operand count);

/* Some bits of a register of the given width. */
struct arm_field {
    unsigned width;
    unsigned low;
    unsigned length; /* at least 1 */
};

/* dst = the field of a, widened by fill to the field's width. */
void arm_extract(struct lift *lift, pl_reg dst, struct pl_operand a, struct arm_field field,
                 enum pl_fill fill);

/* The field of dst = the low bits of a. */
void arm_insert(struct lift *lift, pl_reg dst, struct pl_operand a, struct arm_field field);

/* Sets the flags as a PL_OP_ADD or a PL_OP_SUBTRACT of a and b does. */
void arm_set_flags(struct lift *lift, enum pl_op_kind kind, unsigned width, struct pl_operand a,
                   struct pl_operand b);

/* A PL_OP_ADD with the carry, or a PL_OP_SUBTRACT with the borrow. */
void arm_compute_with_carry(struct lift *lift, enum pl_op_kind kind, unsigned width, pl_reg dst,
                            struct pl_operand a, struct pl_operand b);

/* Loads registers from consecutive places, each of memory's size. Any may be part of the address,
 * so such a one goes through a temporary and is written after the last load. */
void arm_load_each(struct lift *lift, const pl_reg *registers, unsigned count,
                   struct pl_memory memory, enum pl_fill fill);

/* Stores to such places. */
void arm_store_each(struct lift *lift, const struct pl_operand *values, unsigned count,
                    struct pl_memory memory);

/* A store that may fail, and says in status whether it did. */
void arm_store_exclusive(struct lift *lift, const struct pl_operand *values, unsigned count,
                         struct pl_memory memory, pl_reg status);

/* A load or a store of registers that are not followed. */
void arm_access(struct lift *lift, bool load, struct pl_memory memory);

/* Puts what follows under the outcome of comparing a with zero. */
void arm_when_zero(struct lift *lift, enum pl_condition condition, unsigned width,
                   struct pl_operand a);

/* A direct branch or call to a code pointer, which is the last operand of the text. */
void arm_transfer_to(struct lift *lift, enum pl_op_kind kind, uint64_t pointer);

/* Handlers for a table of forms. */
void arm_lift_trap(struct lift *lift, uint32_t word);
void arm_lift_flags_clobber(struct lift *lift, uint32_t word);
void arm_lift_exception_return(struct lift *lift, uint32_t word);

#endif
