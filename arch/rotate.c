#include "arch/rotate.h"

uint64_t lift_mask_between(unsigned width, unsigned first, unsigned last)
{
    uint64_t all = pl_cut(UINT64_MAX, width);
    uint64_t from_first = all >> first, to_last = all & ~(all >> last >> 1);

    return first <= last ? from_first & to_last : from_first | to_last;
}

/* The width whose bytes are exactly those of mask, or 0. */
static unsigned width_of_mask(uint64_t mask)
{
    for (unsigned width = 1; width <= 8; width *= 2)
        if (mask == pl_cut(UINT64_MAX, width))
            return width;
    return 0;
}

void lift_mask(struct lift *lift, pl_reg dst, struct pl_operand a, uint64_t mask)
{
    if (width_of_mask(mask))
        lift_copy(lift, width_of_mask(mask), dst, a);
    else
        lift_compute(lift, PL_OP_AND, 8, dst, a, lift_constant(mask));
}

void lift_rotate(struct lift *lift, unsigned width, pl_reg dst, struct pl_operand a, unsigned count,
                 uint64_t mask)
{
    if (count == 0) {
        lift_mask(lift, dst, a, mask);
        return;
    }

    uint64_t all = pl_cut(UINT64_MAX, width);
    uint64_t moved_up = all << count & all, wrapped = all & ~moved_up;
    struct pl_operand left = lift_constant(count), right = lift_constant(8 * width - count);

    if (!(mask & wrapped)) {
        /* Masking first shows an index for what it is: extended, and then scaled. */
        if (mask != moved_up) {
            pl_reg field = lift_temp(lift);
            lift_mask(lift, field, a, mask >> count);
            a = lift_register(field);
        }
        lift_compute(lift, PL_OP_SHIFT_LEFT, width, dst, a, left);
    } else if (mask == wrapped) {
        lift_compute(lift, PL_OP_SHIFT_RIGHT, width, dst, a, right);
    } else if (!(mask & moved_up)) {
        lift_mask(lift, dst, lift_value(lift, PL_OP_SHIFT_RIGHT, width, a, right), mask);
    } else {
        struct pl_operand high = lift_value(lift, PL_OP_SHIFT_LEFT, width, a, left);
        struct pl_operand low = lift_value(lift, PL_OP_SHIFT_RIGHT, width, a, right);
        if (mask == all)
            lift_compute(lift, PL_OP_OR, width, dst, high, low);
        else
            lift_mask(lift, dst, lift_value(lift, PL_OP_OR, width, high, low), mask);
    }
}

struct pl_op *lift_rotate_by(struct lift *lift, unsigned width, pl_reg dst, struct pl_operand a,
                             struct pl_operand count)
{
    struct pl_operand left = lift_value(lift, PL_OP_AND, 8, count, lift_constant(8 * width - 1));
    struct pl_operand right = lift_value(lift, PL_OP_SUBTRACT, 8, lift_constant(8 * width), left);
    struct pl_operand high = lift_value(lift, PL_OP_SHIFT_LEFT, width, a, left);
    struct pl_operand low = lift_value(lift, PL_OP_SHIFT_RIGHT, width, a, right);

    return lift_compute(lift, PL_OP_OR, width, dst, high, low);
}

void lift_insert(struct lift *lift, pl_reg dst, struct pl_operand field, uint64_t mask)
{
    if (width_of_mask(mask)) {
        lift_copy(lift, width_of_mask(mask), dst, field)->fill =
            mask == UINT64_MAX ? PL_FILL_ZERO : PL_FILL_KEEP;
        return;
    }

    pl_reg kept = lift_temp(lift);
    lift_mask(lift, kept, lift_register(dst), ~mask);
    lift_compute(lift, PL_OP_OR, 8, dst, lift_register(kept), field);
}
