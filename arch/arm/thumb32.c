/* The 32-bit encodings of the Thumb instruction set. */
#include "arch/arm/lifter.h"

/* Where the register fields start. */
enum {
    RM = 0,
    RD = 8,
    RT2 = 8,
    RT = 12,
    RA = 12,
    RN = 16,
};

/* A shift count or a bit position. */
static unsigned five_bits(uint32_t word)
{
    return lift_bits(word, 14, 12) << 2 | lift_bits(word, 7, 6);
}

static unsigned twelve_bits(uint32_t word)
{
    return arm_bit(word, 26) << 11 | lift_bits(word, 14, 12) << 8 | lift_bits(word, 7, 0);
}

static void operate(struct lift *lift, uint32_t word, struct a32_shifted second)
{
    /* Register 15 in a field stands for another operation. */
    static const struct {
        enum a32_operation usual, without_rd, without_rn;
    } opcodes[16] = {
        [0] = {A32_AND, A32_TST, A32_AND},  [1] = {A32_BIC, A32_BIC, A32_BIC},
        [2] = {A32_ORR, A32_ORR, A32_MOV},  [3] = {A32_ORN, A32_ORN, A32_MVN},
        [4] = {A32_EOR, A32_TEQ, A32_EOR},  [8] = {A32_ADD, A32_CMN, A32_ADD},
        [10] = {A32_ADC, A32_ADC, A32_ADC}, [11] = {A32_SBC, A32_SBC, A32_SBC},
        [13] = {A32_SUB, A32_CMP, A32_SUB}, [14] = {A32_RSB, A32_RSB, A32_RSB},
    };
    unsigned opcode = lift_bits(word, 24, 21), rd = a32_number(word, RD), rn = a32_number(word, RN);
    enum a32_operation operation = rd == A32_NUMBER_PC   ? opcodes[opcode].without_rd
                                   : rn == A32_NUMBER_PC ? opcodes[opcode].without_rn
                                                         : opcodes[opcode].usual;

    a32_operate(lift, operation, arm_bit(word, 20), rd, rn, second);
}

static void lift_with_register(struct lift *lift, uint32_t word)
{
    operate(
        lift, word,
        a32_shift_by_constant(lift, a32_number(word, RM), lift_bits(word, 5, 4), five_bits(word)));
}

/* The constant is a byte, either repeated or rotated. */
static void lift_with_constant(struct lift *lift, uint32_t word)
{
    static const uint32_t repeats[] = {0x00000001, 0x00010001, 0x01000100, 0x01010101};
    uint32_t code = twelve_bits(word), byte = code & 0xff;

    operate(lift, word,
            a32_constant(code < 0x400 ? byte * repeats[code >> 8]
                                      : (byte | 0x80) << (32 - (code >> 7))));
}

static void lift_add_wide(struct lift *lift, uint32_t word)
{
    a32_operate(lift, arm_bit(word, 23) ? A32_SUB : A32_ADD, false, a32_number(word, RD),
                a32_number(word, RN), a32_constant(twelve_bits(word)));
}

static void lift_move_wide(struct lift *lift, uint32_t word)
{
    unsigned value = lift_bits(word, 19, 16) << 12 | twelve_bits(word);

    if (arm_bit(word, 23))
        a32_move_top(lift, a32_number(word, RD), value);
    else
        lift_copy(lift, 4, a32_destination(a32_number(word, RD)), lift_constant(value));
}

static void lift_extract(struct lift *lift, uint32_t word)
{
    arm_extract(lift, a32_destination(a32_number(word, RD)), a32_read(lift, a32_number(word, RN)),
                (struct arm_field){4, five_bits(word), lift_bits(word, 4, 0) + 1},
                arm_bit(word, 23) ? PL_FILL_ZERO : PL_FILL_SIGN);
}

static void lift_insert(struct lift *lift, uint32_t word)
{
    a32_insert(lift, a32_number(word, RD), a32_number(word, RN), five_bits(word),
               lift_bits(word, 4, 0));
}

static void lift_shift_by_register(struct lift *lift, uint32_t word)
{
    a32_operate(lift, A32_MOV, arm_bit(word, 20), a32_number(word, RD), 0,
                a32_shift_by_register(lift, a32_number(word, RN), lift_bits(word, 22, 21),
                                      a32_number(word, RM)));
}

static void lift_extension(struct lift *lift, uint32_t word)
{
    a32_extend(lift, a32_number(word, RD), a32_number(word, RN), a32_number(word, RM),
               lift_bits(word, 5, 4), arm_bit(word, 22) ? 1 : 2,
               arm_bit(word, 20) ? PL_FILL_ZERO : PL_FILL_SIGN);
}

static void lift_multiply(struct lift *lift, uint32_t word)
{
    a32_multiply(lift, arm_bit(word, 4) ? PL_OP_SUBTRACT : PL_OP_ADD, a32_number(word, RD),
                 a32_number(word, RA), a32_number(word, RN), a32_number(word, RM));
}

static void lift_multiply_halves(struct lift *lift, uint32_t word)
{
    a32_multiply_halves(lift, a32_number(word, RD), a32_number(word, RA), a32_number(word, RN),
                        a32_number(word, RM));
}

static void lift_multiply_long(struct lift *lift, uint32_t word)
{
    a32_multiply_long(lift, arm_bit(word, 21) ? PL_FILL_ZERO : PL_FILL_SIGN, arm_bit(word, 22),
                      a32_number(word, RA), a32_number(word, RD), a32_number(word, RN),
                      a32_number(word, RM));
}

static void lift_opaque(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a32_destination(a32_number(word, RD)));
}

/* Division has 15 in place of the low half. */
static void lift_opaque_long(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a32_destination(a32_number(word, RA)));
    lift_opaque(lift, word);
}

static struct a32_address single_address(struct lift *lift, uint32_t word)
{
    struct a32_address address = a32_at(a32_number(word, RN), lift_bits(word, 11, 0));

    if (arm_bit(word, 23) || address.rn == A32_NUMBER_PC) {
        address.subtracts = !arm_bit(word, 23);
    } else if (arm_bit(word, 11)) {
        address.offset = a32_constant(lift_bits(word, 7, 0));
        address.post_indexed = !arm_bit(word, 10);
        address.subtracts = !arm_bit(word, 9);
        address.writes_back = arm_bit(word, 8);
    } else {
        address.offset =
            a32_shift_by_constant(lift, a32_number(word, RM), ARM_LSL, lift_bits(word, 5, 4));
    }
    return address;
}

static void lift_single(struct lift *lift, uint32_t word)
{
    struct a32_access access = {
        .load = arm_bit(word, 20),
        .size = 1U << lift_bits(word, 22, 21),
        .fill = arm_bit(word, 24) ? PL_FILL_SIGN : PL_FILL_ZERO,
        .rt = a32_number(word, RT),
    };

    a32_access(lift, access, single_address(lift, word));
}

static struct a32_access sized_access(uint32_t word, unsigned size)
{
    return (struct a32_access){arm_bit(word, 20), size, PL_FILL_ZERO, a32_number(word, RT),
                               a32_number(word, RT2)};
}

static void lift_pair(struct lift *lift, uint32_t word)
{
    a32_access(lift, sized_access(word, 8),
               a32_indexed(word, a32_constant(4 * lift_bits(word, 7, 0))));
}

static void lift_exclusive_word(struct lift *lift, uint32_t word)
{
    a32_access_exclusive(lift, sized_access(word, 4), a32_number(word, RN),
                         4 * lift_bits(word, 7, 0), a32_number(word, RD));
}

static void lift_exclusive_or_ordered(struct lift *lift, uint32_t word)
{
    struct a32_access access = sized_access(word, 1U << lift_bits(word, 5, 4));

    if (arm_bit(word, 6))
        a32_access_exclusive(lift, access, a32_number(word, RN), 0, a32_number(word, RM));
    else
        a32_access(lift, access, a32_at(a32_number(word, RN), 0));
}

/* The entries of tbb and tbh count halfwords from the pc, which is not aligned as for a literal. */
static void lift_table_branch(struct lift *lift, uint32_t word)
{
    struct pl_memory table = a32_memory(lift, a32_number(word, RN), 0, 1 + arm_bit(word, 4));

    if (table.pc_relative)
        table.displacement = a32_pc(lift);
    table.index = a32_destination(a32_number(word, RM));
    table.scale = table.size;

    struct pl_operand entry = lift_register(lift_load(lift, lift_temp(lift), table)->dst);
    struct pl_operand offset = lift_value(lift, PL_OP_SHIFT_LEFT, 4, entry, lift_constant(1));
    lift_transfer(lift, PL_OP_BRANCH,
                  lift_value(lift, PL_OP_ADD, 4, lift_address(a32_pc(lift) | 1), offset));
}

/* Bits 13 and 11 are those below the sign, inverted when it is clear. */
static int64_t far_offset(uint32_t word)
{
    bool sign = arm_bit(word, 26);
    uint32_t halfwords = sign << 23 | (arm_bit(word, 13) == sign) << 22 |
                         (arm_bit(word, 11) == sign) << 21 | lift_bits(word, 25, 16) << 11 |
                         lift_bits(word, 10, 0);

    return 2 * lift_signed_bits(halfwords, 23, 0);
}

static void lift_branch(struct lift *lift, uint32_t word)
{
    a32_branch(lift, far_offset(word));
}

static void lift_call(struct lift *lift, uint32_t word)
{
    a32_call(lift, far_offset(word), !arm_bit(word, 12));
}

static void lift_branch_on_flags(struct lift *lift, uint32_t word)
{
    uint32_t halfwords = arm_bit(word, 26) << 19 | arm_bit(word, 11) << 18 |
                         arm_bit(word, 13) << 17 | lift_bits(word, 21, 16) << 11 |
                         lift_bits(word, 10, 0);

    lift_when(lift, arm_condition(lift_bits(word, 25, 22)), PL_FLAGS);
    a32_branch(lift, 2 * lift_signed_bits(halfwords, 19, 0));
}

static void lift_indirect_branch(struct lift *lift, uint32_t word)
{
    a32_branch_to_register(lift, a32_number(word, RN));
}

static const struct arm_form forms[] = {
    {0xffd00000, 0xe8100000, arm_lift_exception_return}, /* rfedb */
    {0xffd00000, 0xe9900000, arm_lift_exception_return}, /* rfeia */
    {0xffd00000, 0xe8000000, NULL},                      /* srsdb, to another mode's stack */
    {0xffd00000, 0xe9800000, NULL},                      /* srsia */
    {0xfe400000, 0xe8000000, a32_lift_multiple},
    {0xfff000e0, 0xe8d00000, lift_table_branch},
    {0xffe00000, 0xe8400000, lift_exclusive_word},
    {0xffe00000, 0xe8c00000, lift_exclusive_or_ordered},
    {0xfe400000, 0xe8400000, lift_pair},
    {0xffe00000, 0xeac00000, lift_opaque}, /* pkhbt, pkhtb */
    {0xfe000000, 0xea000000, lift_with_register},
    {0xef000000, 0xef000000, NULL}, /* NEON arithmetic */
    {0xec000000, 0xec000000, a32_lift_coprocessor},

    {0xfa008000, 0xf0000000, lift_with_constant},
    {0xfbf08000, 0xf2000000, lift_add_wide},
    {0xfbf08000, 0xf2a00000, lift_add_wide},
    {0xfb708000, 0xf2400000, lift_move_wide},
    {0xfb708000, 0xf3400000, lift_extract},
    {0xfbf08000, 0xf3600000, lift_insert},
    {0xf8008000, 0xf0000000, lift_opaque}, /* saturation */

    {0xf800c000, 0xf000c000, lift_call},
    {0xf800d000, 0xf0009000, lift_branch},
    {0xfff0f000, 0xf7f0a000, arm_lift_trap}, /* udf */
    {0xffe0f000, 0xf7e08000, a32_lift_firmware_call},
    {0xffe0d000, 0xf3808000, arm_lift_flags_clobber}, /* msr */
    {0xfff0d000, 0xf3c08000, lift_indirect_branch},   /* bxj */
    {0xfff0d000, 0xf3d08000, arm_lift_exception_return},
    {0xffe0d000, 0xf3e08000, lift_opaque}, /* mrs */
    {0xfb80d000, 0xf3808000, NULL},        /* hints, barriers */
    {0xf800d000, 0xf0008000, lift_branch_on_flags},

    {0xff100000, 0xf9000000, a32_lift_vector_structures},
    {0xfe50f000, 0xf810f000, NULL}, /* preloads */
    {0xfe000000, 0xf8000000, lift_single},
    {0xff8000f0, 0xfa000000, lift_shift_by_register},
    {0xffa00080, 0xfa000080, lift_extension},
    {0xfff000e0, 0xfb000000, lift_multiply},
    {0xfff000f0, 0xfb100000, lift_multiply_halves},
    {0xff9000f0, 0xfb800000, lift_multiply_long},
    {0xff800000, 0xfb800000, lift_opaque_long},
    {0, 0, lift_opaque}, /* lanes, reversals, clz, high and dual products */
};

void a32_lift_thumb32(struct lift *lift, uint32_t word)
{
    arm_lift_form(lift, forms, word);
}
