/* Data processing, for ARM and Thumb alike. */
#include "arch/arm/lifter.h"

struct a32_shifted a32_shift_by_constant(struct lift *lift, unsigned rm, enum arm_shift shift,
                                         unsigned count)
{
    if (count == 0 && shift == ARM_ROR)
        return a32_plain(lift_unknown());
    return (struct a32_shifted){a32_read(lift, rm), shift,
                                lift_constant(count || shift == ARM_LSL ? count : 32)};
}

struct a32_shifted a32_shift_by_register(struct lift *lift, unsigned rm, enum arm_shift shift,
                                         unsigned rs)
{
    struct pl_operand mask = lift_constant(shift == ARM_ROR ? 31 : 255);

    return (struct a32_shifted){a32_read(lift, rm), shift,
                                lift_value(lift, PL_OP_AND, 4, a32_read(lift, rs), mask)};
}

struct pl_operand a32_evaluate(struct lift *lift, struct a32_shifted operand)
{
    return arm_shifted(lift, operand.shift, 4, operand.value, operand.count);
}

static const struct meaning {
    enum pl_op_kind kind;
    bool reverses;
    bool inverts; /* the second operand */
    bool carries;
    bool discards; /* its result */
} meanings[] = {
    [A32_AND] = {.kind = PL_OP_AND},
    [A32_EOR] = {.kind = PL_OP_XOR},
    [A32_SUB] = {.kind = PL_OP_SUBTRACT},
    [A32_RSB] = {.kind = PL_OP_SUBTRACT, .reverses = true},
    [A32_ADD] = {.kind = PL_OP_ADD},
    [A32_ADC] = {.kind = PL_OP_ADD, .carries = true},
    [A32_SBC] = {.kind = PL_OP_SUBTRACT, .carries = true},
    [A32_RSC] = {.kind = PL_OP_SUBTRACT, .reverses = true, .carries = true},
    [A32_TST] = {.kind = PL_OP_AND, .discards = true},
    [A32_TEQ] = {.kind = PL_OP_XOR, .discards = true},
    [A32_CMP] = {.kind = PL_OP_SUBTRACT, .discards = true},
    [A32_CMN] = {.kind = PL_OP_ADD, .discards = true},
    [A32_ORR] = {.kind = PL_OP_OR},
    [A32_MOV] = {.kind = PL_OP_COPY},
    [A32_BIC] = {.kind = PL_OP_AND, .inverts = true},
    [A32_MVN] = {.kind = PL_OP_COPY, .inverts = true},
    [A32_ORN] = {.kind = PL_OP_OR, .inverts = true},
};

/* Returns whether the flags were set on the way. */
static bool compute(struct lift *lift, const struct meaning *meaning, bool sets_flags, pl_reg dst,
                    struct pl_operand a, struct a32_shifted second)
{
    enum pl_op_kind kind = meaning->kind;

    if (kind == PL_OP_COPY) {
        if (meaning->inverts)
            arm_compute(lift, PL_OP_XOR, 4, dst, a32_evaluate(lift, second), lift_constant(-1));
        else
            arm_shift(lift, second.shift, 4, dst, second.value, second.count);
        return false;
    }

    struct pl_operand b = a32_evaluate(lift, second);
    if (meaning->inverts)
        b = arm_value(lift, PL_OP_XOR, 4, b, lift_constant(-1));
    struct pl_operand left = meaning->reverses ? b : a, right = meaning->reverses ? a : b;
    if (meaning->carries) {
        arm_compute_with_carry(lift, kind, 4, dst, left, right);
        return false;
    }

    /* The comparison has to come before the result, and may not undo the result's condition. */
    bool compares = sets_flags && (kind == PL_OP_ADD || kind == PL_OP_SUBTRACT) &&
                    (lift->condition == PL_ALWAYS || !dst);
    if (compares)
        arm_set_flags(lift, kind, 4, left, right);
    arm_compute(lift, kind, 4, dst, left, right);
    return compares;
}

static void compute_pc(struct lift *lift, enum a32_operation operation, struct pl_operand a,
                       struct a32_shifted second)
{
    if (operation == A32_MOV && second.value.reg == A32_LR &&
        second.count.kind == PL_OPERAND_CONSTANT && second.count.value == 0) {
        lift_transfer(lift, PL_OP_RETURN, second.value);
        return;
    }

    struct pl_operand target = lift_register(lift_temp(lift));
    compute(lift, &meanings[operation], false, target.reg, a, second);
    /* ARM code takes the instruction set from the result. Thumb code stays Thumb. */
    if (a32_is_thumb(lift))
        lift_compute(lift, PL_OP_OR, 4, target.reg, target, lift_constant(1));
    lift_transfer(lift, PL_OP_BRANCH, target);
}

void a32_operate(struct lift *lift, enum a32_operation operation, bool sets_flags, unsigned rd,
                 unsigned rn, struct a32_shifted second)
{
    const struct meaning *meaning = &meanings[operation];
    struct pl_operand a = a32_read(lift, rn);
    pl_reg dst = meaning->discards ? PL_NO_REG : a32_destination(rd);

    if (rn == A32_NUMBER_PC && second.value.kind == PL_OPERAND_CONSTANT) /* adr */
        a = lift_address(a32_aligned_pc(lift));
    /* With flags, a write to the pc returns from an exception. */
    if (!dst && !meaning->discards)
        compute_pc(lift, operation, a, second);
    else if (!compute(lift, meaning, sets_flags, dst, a, second) && sets_flags)
        lift_clobber(lift, PL_FLAGS);
}

void a32_extend(struct lift *lift, unsigned rd, unsigned rn, unsigned rm, unsigned byte,
                unsigned size, enum pl_fill fill)
{
    struct pl_operand value = arm_shifted(lift, byte + size > 4 ? ARM_ROR : ARM_LSR, 4,
                                          a32_read(lift, rm), lift_constant(8 * byte));

    if (rn == A32_NUMBER_PC)
        lift_copy(lift, size, a32_destination(rd), value)->fill = fill;
    else
        lift_compute(lift, PL_OP_ADD, 4, a32_destination(rd), a32_read(lift, rn),
                     lift_extend(lift, size, fill, value));
}

void a32_move_top(struct lift *lift, unsigned rd, unsigned value)
{
    arm_insert(lift, a32_destination(rd), lift_constant(value), (struct arm_field){4, 16, 16});
}

void a32_insert(struct lift *lift, unsigned rd, unsigned rn, unsigned low, unsigned high)
{
    if (high < low)
        lift_clobber(lift, a32_destination(rd));
    else
        arm_insert(lift, a32_destination(rd),
                   rn == A32_NUMBER_PC ? lift_constant(0) : a32_read(lift, rn),
                   (struct arm_field){4, low, high - low + 1});
}

static void accumulate(struct lift *lift, enum pl_op_kind kind, unsigned rd, unsigned ra,
                       struct pl_operand a, struct pl_operand b)
{
    if (ra == A32_NUMBER_PC)
        lift_compute(lift, PL_OP_MULTIPLY, 4, a32_destination(rd), a, b);
    else
        lift_compute(lift, kind, 4, a32_destination(rd), a32_read(lift, ra),
                     lift_value(lift, PL_OP_MULTIPLY, 4, a, b));
}

void a32_multiply(struct lift *lift, enum pl_op_kind kind, unsigned rd, unsigned ra, unsigned rn,
                  unsigned rm)
{
    accumulate(lift, kind, rd, ra, a32_read(lift, rn), a32_read(lift, rm));
}

void a32_multiply_halves(struct lift *lift, unsigned rd, unsigned ra, unsigned rn, unsigned rm)
{
    struct pl_operand a = lift_extend(lift, 2, PL_FILL_SIGN, a32_read(lift, rn));
    struct pl_operand b = lift_extend(lift, 2, PL_FILL_SIGN, a32_read(lift, rm));

    accumulate(lift, PL_OP_ADD, rd, ra, a, b);
}

void a32_multiply_long(struct lift *lift, enum pl_fill fill, bool accumulates, unsigned low,
                       unsigned high, unsigned rn, unsigned rm)
{
    struct pl_operand a = lift_extend(lift, 4, fill, a32_read(lift, rn));
    struct pl_operand b = lift_extend(lift, 4, fill, a32_read(lift, rm));
    struct pl_operand sum = lift_value(lift, PL_OP_MULTIPLY, 8, a, b), half = lift_constant(32);

    if (accumulates) {
        sum = lift_value(lift, PL_OP_ADD, 8, sum,
                         lift_extend(lift, 4, PL_FILL_ZERO, a32_read(lift, low)));
        sum = lift_value(lift, PL_OP_ADD, 8, sum,
                         lift_value(lift, PL_OP_SHIFT_LEFT, 8, a32_read(lift, high), half));
    }
    lift_copy(lift, 4, a32_destination(low), sum);
    lift_compute(lift, PL_OP_SHIFT_RIGHT, 8, a32_destination(high), sum, half);
}
