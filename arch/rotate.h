/* Rotations under a mask, which Power and IBM Z use for every kind of shift and bit field. */
#ifndef PLUMBLINE_ARCH_ROTATE_H
#define PLUMBLINE_ARCH_ROTATE_H

#include "arch/lift.h"

/* Ones from bit first to bit last of a number of width bytes, whose highest bit is bit 0. They wrap
 * around if first comes after last. */
uint64_t lift_mask_between(unsigned width, unsigned first, unsigned last);

/* dst = a & mask, as a zero extension if it is one. */
void lift_mask(struct lift *lift, pl_reg dst, struct pl_operand a, uint64_t mask);

/* dst = the low width bytes of a, rotated left and masked. A shift if that is all it amounts to.
 * Takes up to three temporaries. */
void lift_rotate(struct lift *lift, unsigned width, pl_reg dst, struct pl_operand a, unsigned count,
                 uint64_t mask);

/* dst = the low width bytes of a, rotated left by a count that is known only at run time. Takes
 * four temporaries, and returns the last operation. */
struct pl_op *lift_rotate_by(struct lift *lift, unsigned width, pl_reg dst, struct pl_operand a,
                             struct pl_operand count);

/* Replaces the bits of dst under mask by those of field, which has no others set. Takes up to one
 * temporary. */
void lift_insert(struct lift *lift, pl_reg dst, struct pl_operand field, uint64_t mask);

#endif
