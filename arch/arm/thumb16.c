/* The 16-bit encodings of the Thumb instruction set. */
#include "arch/arm/lifter.h"

/* Opcodes of the form with two low registers. */
enum {
    OPCODE_TST = 8,
    OPCODE_CMP = 10,
    OPCODE_CMN = 11,
};

/* Bits that make a 32-bit load or store of several registers. */
enum {
    MULTIPLE_LOAD = 1 << 20,
    MULTIPLE_UP = 1 << 23 | 1 << 21,
    MULTIPLE_DOWN = 1 << 24 | 1 << 21,
};

/* The three-bit register field that starts at a bit. */
static unsigned low_number(uint32_t word, unsigned low)
{
    return word >> low & 7;
}

bool a32_thumb16_sets_flags(uint32_t word)
{
    unsigned opcode = lift_bits(word, 9, 6);

    if (word < 0x4000)
        return (word & 0xf800) != 0x2800; /* cmp */
    return word < 0x4400 && opcode != OPCODE_TST && opcode != OPCODE_CMP && opcode != OPCODE_CMN;
}

static bool outside_it_block(const struct lift *lift)
{
    return (lift->context >> A32_IT_SHIFT & 15) == 0;
}

static void operate(struct lift *lift, uint32_t word, enum a32_operation operation, unsigned rd,
                    unsigned rn, struct a32_shifted second)
{
    a32_operate(lift, operation, outside_it_block(lift) || !a32_thumb16_sets_flags(word), rd, rn,
                second);
}

static void lift_shift_by_constant(struct lift *lift, uint32_t word)
{
    operate(lift, word, A32_MOV, low_number(word, 0), 0,
            a32_shift_by_constant(lift, low_number(word, 3), lift_bits(word, 12, 11),
                                  lift_bits(word, 10, 6)));
}

static void lift_three_operands(struct lift *lift, uint32_t word)
{
    unsigned third = low_number(word, 6);

    operate(lift, word, arm_bit(word, 9) ? A32_SUB : A32_ADD, low_number(word, 0),
            low_number(word, 3),
            arm_bit(word, 10) ? a32_constant(third) : a32_plain(a32_read(lift, third)));
}

static void lift_with_constant(struct lift *lift, uint32_t word)
{
    static const enum a32_operation operations[] = {A32_MOV, A32_CMP, A32_ADD, A32_SUB};
    unsigned rd = low_number(word, 8);

    operate(lift, word, operations[lift_bits(word, 12, 11)], rd, rd,
            a32_constant(lift_bits(word, 7, 0)));
}

static void lift_shift_by_register(struct lift *lift, uint32_t word)
{
    static const enum arm_shift shifts[8] = {
        [2] = ARM_LSL, [3] = ARM_LSR, [4] = ARM_ASR, [7] = ARM_ROR};
    unsigned rd = low_number(word, 0);

    operate(lift, word, A32_MOV, rd, 0,
            a32_shift_by_register(lift, rd, shifts[lift_bits(word, 8, 6)], low_number(word, 3)));
}

static void lift_negate(struct lift *lift, uint32_t word)
{
    operate(lift, word, A32_RSB, low_number(word, 0), low_number(word, 3), a32_constant(0));
}

static void lift_multiply(struct lift *lift, uint32_t word)
{
    unsigned rd = low_number(word, 0);

    a32_multiply(lift, PL_OP_ADD, rd, A32_NUMBER_PC, low_number(word, 3), rd);
    if (outside_it_block(lift))
        lift_clobber(lift, PL_FLAGS);
}

/* But for shifts, negation and multiplication, the opcodes are ARM's. */
static void lift_two_registers(struct lift *lift, uint32_t word)
{
    unsigned rd = low_number(word, 0);

    operate(lift, word, lift_bits(word, 9, 6), rd, rd,
            a32_plain(a32_read(lift, low_number(word, 3))));
}

static void lift_high_registers(struct lift *lift, uint32_t word)
{
    static const enum a32_operation operations[4] = {A32_ADD, A32_CMP, A32_MOV};
    enum a32_operation operation = operations[lift_bits(word, 9, 8)];
    unsigned rd = 8 * arm_bit(word, 7) + low_number(word, 0);

    a32_operate(lift, operation, operation == A32_CMP, rd, rd,
                a32_plain(a32_read(lift, a32_number(word, 3))));
}

static void lift_address_of(struct lift *lift, uint32_t word)
{
    a32_operate(lift, A32_ADD, false, low_number(word, 8),
                arm_bit(word, 11) ? A32_NUMBER_SP : A32_NUMBER_PC,
                a32_constant(4 * lift_bits(word, 7, 0)));
}

static void lift_adjust_stack(struct lift *lift, uint32_t word)
{
    a32_operate(lift, arm_bit(word, 7) ? A32_SUB : A32_ADD, false, A32_NUMBER_SP, A32_NUMBER_SP,
                a32_constant(4 * lift_bits(word, 6, 0)));
}

static void lift_extension(struct lift *lift, uint32_t word)
{
    a32_extend(lift, low_number(word, 0), A32_NUMBER_PC, low_number(word, 3), 0,
               arm_bit(word, 6) ? 1 : 2, arm_bit(word, 7) ? PL_FILL_ZERO : PL_FILL_SIGN);
}

static void lift_reversal(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a32_destination(low_number(word, 0)));
}

static void lift_register_offset(struct lift *lift, uint32_t word)
{
    static const struct a32_access accesses[] = {
        {.size = 4},
        {.size = 2},
        {.size = 1},
        {.load = true, .size = 1, .fill = PL_FILL_SIGN},
        {.load = true, .size = 4},
        {.load = true, .size = 2},
        {.load = true, .size = 1},
        {.load = true, .size = 2, .fill = PL_FILL_SIGN},
    };
    struct a32_access access = accesses[lift_bits(word, 11, 9)];

    access.rt = low_number(word, 0);
    a32_access(lift, access,
               (struct a32_address){.rn = low_number(word, 3),
                                    .offset = a32_plain(a32_read(lift, low_number(word, 6)))});
}

static void lift_constant_offset(struct lift *lift, uint32_t word)
{
    unsigned size = arm_bit(word, 15) ? 2 : arm_bit(word, 12) ? 1 : 4;

    a32_access(lift, (struct a32_access){.load = arm_bit(word, 11), .size = size, .rt = word & 7},
               a32_at(low_number(word, 3), size * lift_bits(word, 10, 6)));
}

static void lift_stack_or_literal(struct lift *lift, uint32_t word)
{
    a32_access(
        lift, (struct a32_access){.load = arm_bit(word, 11), .size = 4, .rt = low_number(word, 8)},
        a32_at(arm_bit(word, 15) ? A32_NUMBER_SP : A32_NUMBER_PC, 4 * lift_bits(word, 7, 0)));
}

static void lift_push(struct lift *lift, uint32_t word)
{
    a32_lift_multiple(lift, MULTIPLE_DOWN | A32_NUMBER_SP << 16 |
                                arm_bit(word, 8) << A32_NUMBER_LR | lift_bits(word, 7, 0));
}

static void lift_pop(struct lift *lift, uint32_t word)
{
    a32_lift_multiple(lift, MULTIPLE_UP | MULTIPLE_LOAD | A32_NUMBER_SP << 16 |
                                arm_bit(word, 8) << A32_NUMBER_PC | lift_bits(word, 7, 0));
}

static void lift_multiple(struct lift *lift, uint32_t word)
{
    a32_lift_multiple(lift, MULTIPLE_UP | (arm_bit(word, 11) ? MULTIPLE_LOAD : 0) |
                                low_number(word, 8) << 16 | lift_bits(word, 7, 0));
}

static void lift_if_then(struct lift *lift, uint32_t word)
{
    lift->out->next_context = lift_bits(word, 7, 0) << A32_IT_SHIFT | 1;
}

static void lift_branch(struct lift *lift, uint32_t word)
{
    a32_branch(lift, 2 * lift_signed_bits(word, 10, 0));
}

static void lift_branch_on_flags(struct lift *lift, uint32_t word)
{
    lift_when(lift, arm_condition(lift_bits(word, 11, 8)), PL_FLAGS);
    a32_branch(lift, 2 * lift_signed_bits(word, 7, 0));
}

static void lift_branch_on_zero(struct lift *lift, uint32_t word)
{
    arm_when_zero(lift, arm_bit(word, 11) ? PL_IF_NOT_EQUAL : PL_IF_EQUAL, 4,
                  a32_read(lift, low_number(word, 0)));
    a32_branch(lift, 64 * arm_bit(word, 9) + 2 * lift_bits(word, 7, 3));
}

static void lift_indirect_branch(struct lift *lift, uint32_t word)
{
    a32_branch_to_register(lift, a32_number(word, 3));
}

static void lift_indirect_call(struct lift *lift, uint32_t word)
{
    a32_call_register(lift, a32_number(word, 3));
}

static const struct arm_form forms[] = {
    {0xf800, 0x1800, lift_three_operands},
    {0xe000, 0x0000, lift_shift_by_constant},
    {0xe000, 0x2000, lift_with_constant},
    {0xff80, 0x4080, lift_shift_by_register}, /* lsl, lsr */
    {0xffc0, 0x4100, lift_shift_by_register}, /* asr */
    {0xffc0, 0x41c0, lift_shift_by_register}, /* ror */
    {0xffc0, 0x4240, lift_negate},
    {0xffc0, 0x4340, lift_multiply},
    {0xfc00, 0x4000, lift_two_registers},
    {0xff80, 0x4700, lift_indirect_branch},
    {0xff80, 0x4780, lift_indirect_call},
    {0xfc00, 0x4400, lift_high_registers},
    {0xf800, 0x4800, lift_stack_or_literal},
    {0xf000, 0x5000, lift_register_offset},
    {0xe000, 0x6000, lift_constant_offset},
    {0xf000, 0x8000, lift_constant_offset},
    {0xf000, 0x9000, lift_stack_or_literal},
    {0xf000, 0xa000, lift_address_of},
    {0xff00, 0xb000, lift_adjust_stack},
    {0xf500, 0xb100, lift_branch_on_zero},
    {0xff00, 0xb200, lift_extension},
    {0xfe00, 0xb400, lift_push},
    {0xffc0, 0xba80, arm_lift_trap}, /* hlt */
    {0xff00, 0xba00, lift_reversal},
    {0xfe00, 0xbc00, lift_pop},
    {0xff00, 0xbe00, arm_lift_trap}, /* bkpt */
    {0xff0f, 0xbf00, NULL},          /* hints */
    {0xff00, 0xbf00, lift_if_then},
    {0xf000, 0xc000, lift_multiple},
    {0xff00, 0xde00, arm_lift_trap}, /* udf */
    {0xff00, 0xdf00, a32_lift_system_call},
    {0xf000, 0xd000, lift_branch_on_flags},
    {0xf800, 0xe000, lift_branch},
    {0, 0, NULL},
};

void a32_lift_thumb16(struct lift *lift, uint32_t word)
{
    arm_lift_form(lift, forms, word);
}
