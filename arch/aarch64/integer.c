/* A64 data processing on general registers. */
#include "arch/aarch64/lifter.h"

static struct pl_operand shifted_register(struct lift *lift, uint32_t word)
{
    return arm_shifted(lift, lift_bits(word, 23, 22), a64_width(word), a64_read(word, A64_RM),
                       lift_constant(lift_bits(word, 15, 10)));
}

struct pl_operand a64_extended(struct lift *lift, uint32_t word, unsigned width)
{
    unsigned size = 1U << lift_bits(word, 14, 13);
    struct pl_operand value = a64_read(word, A64_RM);

    if (size >= width || value.kind == PL_OPERAND_CONSTANT)
        return value;
    return lift_extend(lift, size, arm_bit(word, 15) ? PL_FILL_SIGN : PL_FILL_ZERO, value);
}

static void lift_pc_relative(struct lift *lift, uint32_t word)
{
    uint64_t offset = lift_signed_bits(word, 23, 5) * 4 + lift_bits(word, 30, 29);
    uint64_t pc = lift->out->address;
    uint64_t address = arm_bit(word, 31) ? (pc & ~UINT64_C(0xfff)) + (offset << 12) : pc + offset;

    lift_copy(lift, 8, a64_register(word, A64_RD), lift_address(address));
}

static enum pl_op_kind add_or_subtract(uint32_t word)
{
    return arm_bit(word, 30) ? PL_OP_SUBTRACT : PL_OP_ADD;
}

static bool sets_flags(uint32_t word)
{
    return arm_bit(word, 29);
}

static void add(struct lift *lift, uint32_t word, pl_reg dst, struct pl_operand a,
                struct pl_operand b)
{
    if (sets_flags(word))
        arm_set_flags(lift, add_or_subtract(word), a64_width(word), a, b);
    arm_compute(lift, add_or_subtract(word), a64_width(word), dst, a, b);
}

static void add_allowing_sp(struct lift *lift, uint32_t word, struct pl_operand b)
{
    pl_reg dst = sets_flags(word) ? a64_register(word, A64_RD) : a64_register_or_sp(word, A64_RD);

    add(lift, word, dst, lift_register(a64_register_or_sp(word, A64_RN)), b);
}

static void lift_add_immediate(struct lift *lift, uint32_t word)
{
    add_allowing_sp(lift, word, lift_constant(lift_bits(word, 21, 10) << 12 * arm_bit(word, 22)));
}

static void lift_add_extended(struct lift *lift, uint32_t word)
{
    unsigned width = a64_width(word);

    add_allowing_sp(lift, word,
                    arm_shifted(lift, ARM_LSL, width, a64_extended(lift, word, width),
                                lift_constant(lift_bits(word, 12, 10))));
}

static void lift_add_shifted(struct lift *lift, uint32_t word)
{
    add(lift, word, a64_register(word, A64_RD), a64_read(word, A64_RN),
        shifted_register(lift, word));
}

static void lift_add_with_carry(struct lift *lift, uint32_t word)
{
    arm_compute_with_carry(lift, add_or_subtract(word), a64_width(word), a64_register(word, A64_RD),
                           a64_read(word, A64_RN), a64_read(word, A64_RM));
    if (sets_flags(word))
        lift_clobber(lift, PL_FLAGS);
}

static bool is_ands(uint32_t word)
{
    return lift_bits(word, 30, 29) == 3;
}

static void logical(struct lift *lift, uint32_t word, pl_reg dst, struct pl_operand b)
{
    static const enum pl_op_kind kinds[] = {PL_OP_AND, PL_OP_OR, PL_OP_XOR, PL_OP_AND};

    arm_compute(lift, kinds[lift_bits(word, 30, 29)], a64_width(word), dst, a64_read(word, A64_RN),
                b);
    /* No comparison gives a clear carry together with a zero result. */
    if (is_ands(word))
        lift_clobber(lift, PL_FLAGS);
}

/* A rotated run of ones, repeated in elements whose size is a power of two. */
static uint64_t bit_pattern(uint32_t word)
{
    unsigned run = lift_bits(word, 15, 10), size = 64;

    if (!arm_bit(word, 22))
        for (size = 32; size > 2 && run & size;)
            size /= 2;

    uint64_t pattern = UINT64_MAX >> (63 - run % size);
    unsigned rotation = lift_bits(word, 21, 16) % size;
    for (; size < 64; size *= 2)
        pattern |= pattern << size;
    return pl_cut(pattern >> rotation | pattern << (-rotation & 63), a64_width(word));
}

static void lift_logical_immediate(struct lift *lift, uint32_t word)
{
    pl_reg dst = is_ands(word) ? a64_register(word, A64_RD) : a64_register_or_sp(word, A64_RD);

    logical(lift, word, dst, lift_constant(bit_pattern(word)));
}

static void lift_logical_shifted(struct lift *lift, uint32_t word)
{
    struct pl_operand b = shifted_register(lift, word);

    if (arm_bit(word, 21))
        b = arm_value(lift, PL_OP_XOR, a64_width(word), b, lift_constant(-1));
    logical(lift, word, a64_register(word, A64_RD), b);
}

static void lift_move_wide(struct lift *lift, uint32_t word)
{
    unsigned width = a64_width(word), low = 16 * lift_bits(word, 22, 21);
    uint64_t value = lift_bits(word, 20, 5);
    pl_reg dst = a64_register(word, A64_RD);

    if (arm_bit(word, 29))
        arm_insert(lift, dst, lift_constant(value), (struct arm_field){width, low, 16});
    else
        lift_copy(lift, width, dst,
                  lift_constant(pl_cut(arm_bit(word, 30) ? value << low : ~(value << low), width)));
}

/* sbfm, bfm and ubfm move a field down to bit 0, or up from it. */
static void lift_bit_field(struct lift *lift, uint32_t word)
{
    unsigned width = a64_width(word), bits = 8 * width;
    unsigned rotation = lift_bits(word, 21, 16), top = lift_bits(word, 15, 10);
    bool down = top >= rotation;
    struct arm_field from = {width, down ? rotation : 0, down ? top - rotation + 1 : top + 1};
    struct arm_field to = {width, down ? 0 : (bits - rotation) % bits, from.length};
    enum pl_fill fill = arm_bit(word, 30) ? PL_FILL_ZERO : PL_FILL_SIGN;
    struct pl_operand a = a64_read(word, A64_RN);
    pl_reg dst = a64_register(word, A64_RD);

    if (arm_bit(word, 29)) {
        arm_insert(lift, dst, arm_shifted(lift, ARM_LSR, width, a, lift_constant(from.low)), to);
    } else if (down) {
        arm_extract(lift, dst, a, from, fill);
    } else {
        if (to.low + to.length < bits) {
            pl_reg field = lift_temp(lift);
            arm_extract(lift, field, a, from, fill);
            a = lift_register(field);
        }
        arm_shift(lift, ARM_LSL, width, dst, a, lift_constant(to.low));
    }
}

static void lift_extract_from_pair(struct lift *lift, uint32_t word)
{
    unsigned width = a64_width(word), count = lift_bits(word, 15, 10);
    struct pl_operand low =
        arm_shifted(lift, ARM_LSR, width, a64_read(word, A64_RM), lift_constant(count));
    struct pl_operand high =
        arm_shifted(lift, ARM_LSL, width, a64_read(word, A64_RN), lift_constant(8 * width - count));

    arm_compute(lift, PL_OP_OR, width, a64_register(word, A64_RD), low, high);
}

static void lift_shift_by_register(struct lift *lift, uint32_t word)
{
    unsigned width = a64_width(word);
    struct pl_operand count =
        arm_value(lift, PL_OP_AND, width, a64_read(word, A64_RM), lift_constant(8 * width - 1));

    arm_shift(lift, lift_bits(word, 11, 10), width, a64_register(word, A64_RD),
              a64_read(word, A64_RN), count);
}

/* What csel, csinc, csinv and csneg give when their condition fails. */
static void select_second(struct lift *lift, uint32_t word, pl_reg dst)
{
    unsigned width = a64_width(word);
    struct pl_operand value = a64_read(word, A64_RM);

    if (!arm_bit(word, 30))
        arm_compute(lift, PL_OP_ADD, width, dst, value, lift_constant(arm_bit(word, 10)));
    else if (arm_bit(word, 10))
        arm_compute(lift, PL_OP_SUBTRACT, width, dst, lift_constant(0), value);
    else
        arm_compute(lift, PL_OP_XOR, width, dst, value, lift_constant(-1));
}

static void lift_select(struct lift *lift, uint32_t word)
{
    enum pl_condition condition = arm_condition(lift_bits(word, 15, 12));
    unsigned width = a64_width(word);
    pl_reg dst = a64_register(word, A64_RD);

    if (condition == PL_ALWAYS) {
        lift_copy(lift, width, dst, a64_read(word, A64_RN));
    } else if (dst == a64_register(word, A64_RN)) {
        if (width == 4)
            lift_copy(lift, width, dst, lift_register(dst));
        lift_when(lift, pl_condition_negate(condition), PL_FLAGS);
        select_second(lift, word, dst);
    } else {
        select_second(lift, word, dst);
        lift_when(lift, condition, PL_FLAGS);
        lift_copy(lift, width, dst, a64_read(word, A64_RN));
    }
}

static void lift_multiply(struct lift *lift, uint32_t word)
{
    unsigned width = a64_width(word);
    struct pl_operand a = a64_read(word, A64_RN), b = a64_read(word, A64_RM);
    pl_reg dst = a64_register(word, A64_RD);
    bool subtract = arm_bit(word, 15);

    if (arm_bit(word, 21)) {
        enum pl_fill fill = arm_bit(word, 23) ? PL_FILL_ZERO : PL_FILL_SIGN;
        a = lift_extend(lift, 4, fill, a);
        b = lift_extend(lift, 4, fill, b);
    }
    if (!subtract && !a64_register(word, A64_RA))
        lift_compute(lift, PL_OP_MULTIPLY, width, dst, a, b);
    else
        lift_compute(lift, subtract ? PL_OP_SUBTRACT : PL_OP_ADD, width, dst,
                     a64_read(word, A64_RA), lift_value(lift, PL_OP_MULTIPLY, width, a, b));
}

static void lift_authentication(struct lift *lift, uint32_t word)
{
    a64_change_signature(lift, a64_register(word, A64_RD), a64_register(word, A64_RD));
}

static void lift_tagging(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a64_register_or_sp(word, A64_RD));
}

static void lift_opaque(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a64_register(word, A64_RD));
    if (sets_flags(word))
        lift_clobber(lift, PL_FLAGS);
}

static const struct arm_form forms[] = {
    {0x1f000000, 0x10000000, lift_pc_relative},
    {0x1f800000, 0x11000000, lift_add_immediate},
    {0x1f800000, 0x11800000, lift_tagging}, /* addg, subg */
    {0x1f800000, 0x12000000, lift_logical_immediate},
    {0x1f800000, 0x12800000, lift_move_wide},
    {0x1f800000, 0x13000000, lift_bit_field},
    {0x1f800000, 0x13800000, lift_extract_from_pair},
    {0x1f000000, 0x0a000000, lift_logical_shifted},
    {0x1f200000, 0x0b000000, lift_add_shifted},
    {0x1f200000, 0x0b200000, lift_add_extended},
    {0x1fe0fc00, 0x1a000000, lift_add_with_carry},
    {0x1fa00000, 0x1a000000, arm_lift_flags_clobber}, /* ccmp, ccmn, rmif, setf */
    {0x1fe00000, 0x1a800000, lift_select},
    {0x7fe0f000, 0x1ac02000, lift_shift_by_register},
    {0xffe0fc00, 0x9ac01000, lift_tagging}, /* irg */
    {0xffff0000, 0xdac10000, lift_authentication},
    {0x1f400000, 0x1b000000, lift_multiply},
    {0, 0, lift_opaque}, /* division, high products, reversals, bit counts, checksums */
};

void a64_lift_integer(struct lift *lift, uint32_t word)
{
    arm_lift_form(lift, forms, word);
}
