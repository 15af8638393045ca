/* The encodings of the ARM instruction set. */
#include "arch/arm/lifter.h"

/* Where the register fields start. Multiplications have their result in RN's place. */
enum {
    RM = 0,
    RS = 8,
    RD = 12,
    RN = 16,
};

static struct a32_shifted shifted_register(struct lift *lift, uint32_t word)
{
    unsigned rm = a32_number(word, RM);
    enum arm_shift shift = lift_bits(word, 6, 5);

    return arm_bit(word, 4) ? a32_shift_by_register(lift, rm, shift, a32_number(word, RS))
                            : a32_shift_by_constant(lift, rm, shift, lift_bits(word, 11, 7));
}

static struct a32_shifted rotated_constant(uint32_t word)
{
    uint32_t value = lift_bits(word, 7, 0), rotation = 2 * lift_bits(word, 11, 8);

    return a32_constant(value >> rotation | value << (-rotation & 31));
}

static void lift_data(struct lift *lift, uint32_t word)
{
    a32_operate(lift, lift_bits(word, 24, 21), arm_bit(word, 20), a32_number(word, RD),
                a32_number(word, RN),
                arm_bit(word, 25) ? rotated_constant(word) : shifted_register(lift, word));
}

static void lift_move_wide(struct lift *lift, uint32_t word)
{
    unsigned value = lift_bits(word, 19, 16) << 12 | lift_bits(word, 11, 0);

    if (arm_bit(word, 22))
        a32_move_top(lift, a32_number(word, RD), value);
    else
        lift_copy(lift, 4, a32_destination(a32_number(word, RD)), lift_constant(value));
}

static void lift_opaque(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a32_destination(a32_number(word, RD)));
}

static void lift_opaque_product(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a32_destination(a32_number(word, RN)));
}

static void lift_opaque_long_product(struct lift *lift, uint32_t word)
{
    lift_opaque(lift, word);
    lift_opaque_product(lift, word);
}

static void lift_multiply_halves(struct lift *lift, uint32_t word)
{
    a32_multiply_halves(lift, a32_number(word, RN),
                        arm_bit(word, 21) ? A32_NUMBER_PC : a32_number(word, RD),
                        a32_number(word, RM), a32_number(word, RS));
}

static void lift_multiply(struct lift *lift, uint32_t word)
{
    unsigned rd = a32_number(word, RN), ra = a32_number(word, RD);
    unsigned rn = a32_number(word, RM), rm = a32_number(word, RS);
    bool accumulates = arm_bit(word, 21);

    if (arm_bit(word, 23))
        a32_multiply_long(lift, arm_bit(word, 22) ? PL_FILL_SIGN : PL_FILL_ZERO, accumulates, ra,
                          rd, rn, rm);
    else
        a32_multiply(lift, arm_bit(word, 22) ? PL_OP_SUBTRACT : PL_OP_ADD, rd,
                     accumulates ? ra : A32_NUMBER_PC, rn, rm);
    if (arm_bit(word, 20))
        lift_clobber(lift, PL_FLAGS);
}

static enum pl_fill media_fill(uint32_t word)
{
    return arm_bit(word, 22) ? PL_FILL_ZERO : PL_FILL_SIGN;
}

static void lift_extension(struct lift *lift, uint32_t word)
{
    a32_extend(lift, a32_number(word, RD), a32_number(word, RN), a32_number(word, RM),
               lift_bits(word, 11, 10), 1 + arm_bit(word, 20), media_fill(word));
}

static void lift_extract(struct lift *lift, uint32_t word)
{
    arm_extract(lift, a32_destination(a32_number(word, RD)), a32_read(lift, a32_number(word, RM)),
                (struct arm_field){4, lift_bits(word, 11, 7), lift_bits(word, 20, 16) + 1},
                media_fill(word));
}

static void lift_insert(struct lift *lift, uint32_t word)
{
    a32_insert(lift, a32_number(word, RD), a32_number(word, RM), lift_bits(word, 11, 7),
               lift_bits(word, 20, 16));
}

static void lift_word_or_byte(struct lift *lift, uint32_t word)
{
    struct a32_access access = {
        .load = arm_bit(word, 20), .size = arm_bit(word, 22) ? 1 : 4, .rt = a32_number(word, RD)};
    struct a32_shifted offset =
        arm_bit(word, 25) ? shifted_register(lift, word) : a32_constant(lift_bits(word, 11, 0));

    a32_access(lift, access, a32_indexed(word, offset));
}

static void lift_other_sizes(struct lift *lift, uint32_t word)
{
    static const struct a32_access accesses[2][4] = {
        {[1] = {.size = 2}, [2] = {.load = true, .size = 8}, [3] = {.size = 8}},
        {[1] = {.load = true, .size = 2},
         [2] = {.load = true, .size = 1, .fill = PL_FILL_SIGN},
         [3] = {.load = true, .size = 2, .fill = PL_FILL_SIGN}},
    };
    struct a32_access access = accesses[arm_bit(word, 20)][lift_bits(word, 6, 5)];
    struct a32_shifted offset =
        arm_bit(word, 22) ? a32_constant(lift_bits(word, 11, 8) << 4 | lift_bits(word, 3, 0))
                          : a32_plain(a32_read(lift, a32_number(word, RM)));

    access.rt = a32_number(word, RD);
    access.rt2 = access.rt | 1;
    a32_access(lift, access, a32_indexed(word, offset));
}

static void lift_exclusive_or_ordered(struct lift *lift, uint32_t word)
{
    static const uint8_t sizes[] = {4, 8, 1, 2};
    bool load = arm_bit(word, 20);
    unsigned rt = a32_number(word, load ? RD : RM), rn = a32_number(word, RN);
    struct a32_access access = {load, sizes[lift_bits(word, 22, 21)], PL_FILL_ZERO, rt, rt | 1};

    if (arm_bit(word, 9))
        a32_access_exclusive(lift, access, rn, 0, a32_number(word, RD));
    else
        a32_access(lift, access, a32_at(rn, 0));
}

static void lift_swap(struct lift *lift, uint32_t word)
{
    struct pl_memory memory = a32_memory(lift, a32_number(word, RN), 0, arm_bit(word, 22) ? 1 : 4);
    pl_reg old = lift_load(lift, lift_temp(lift), memory)->dst;

    lift_store(lift, memory, a32_read(lift, a32_number(word, RM)));
    lift_copy(lift, 4, a32_destination(a32_number(word, RD)), lift_register(old));
}

static void lift_branch(struct lift *lift, uint32_t word)
{
    a32_branch(lift, 4 * lift_signed_bits(word, 23, 0));
}

static void lift_call(struct lift *lift, uint32_t word)
{
    a32_call(lift, 4 * lift_signed_bits(word, 23, 0), false);
}

static void lift_call_to_thumb(struct lift *lift, uint32_t word)
{
    a32_call(lift, 4 * lift_signed_bits(word, 23, 0) + 2 * arm_bit(word, 24), true);
}

static void lift_indirect_branch(struct lift *lift, uint32_t word)
{
    a32_branch_to_register(lift, a32_number(word, RM));
}

static void lift_indirect_call(struct lift *lift, uint32_t word)
{
    a32_call_register(lift, a32_number(word, RM));
}

static const struct arm_form forms[] = {
    /* Without a condition. */
    {0xfe000000, 0xfa000000, lift_call_to_thumb},
    {0xff100000, 0xf4000000, a32_lift_vector_structures},
    {0xfe500000, 0xf8100000, arm_lift_exception_return},
    {0xfc000000, 0xfc000000, a32_lift_coprocessor},
    {0xf0000000, 0xf0000000, NULL}, /* NEON arithmetic, barriers, preloads */

    /* In the gaps of data processing. */
    {0x0ff000f0, 0x00400090, lift_opaque_long_product}, /* umaal */
    {0x0f0000f0, 0x00000090, lift_multiply},
    {0x0f8000f0, 0x01000090, lift_swap},
    {0x0f8000f0, 0x01800090, lift_exclusive_or_ordered},
    {0x0e000090, 0x00000090, lift_other_sizes},
    {0x0ff000f0, 0x01200030, lift_indirect_call},
    {0x0ff000f0, 0x01200010, lift_indirect_branch},
    {0x0ff000f0, 0x01200020, lift_indirect_branch}, /* bxj */
    {0x0ff000f0, 0x01600060, arm_lift_exception_return},
    {0x0fd000f0, 0x01000070, arm_lift_trap}, /* hlt, bkpt */
    {0x0fd000f0, 0x01400070, a32_lift_firmware_call},
    {0x0fb000f0, 0x01200000, arm_lift_flags_clobber},   /* msr */
    {0x0ff00090, 0x01400080, lift_opaque_long_product}, /* smlalbb and its kin */
    {0x0ff000f0, 0x01000080, lift_multiply_halves},     /* smlabb */
    {0x0ff000f0, 0x01600080, lift_multiply_halves},     /* smulbb */
    {0x0f900090, 0x01000080, lift_opaque_product},      /* their kin */
    {0x0f900000, 0x01000000, lift_opaque},              /* mrs, clz, qadd, crc32 */
    {0x0fb00000, 0x03000000, lift_move_wide},
    {0x0fff0000, 0x03200000, NULL},                   /* hints */
    {0x0fb00000, 0x03200000, arm_lift_flags_clobber}, /* msr */
    {0x0c000000, 0x00000000, lift_data},

    /* In the gaps of loads and stores. */
    {0x0ff000f0, 0x07f000f0, arm_lift_trap}, /* udf */
    {0x0fa000f0, 0x06a00070, lift_extension},
    {0x0fa00070, 0x07a00050, lift_extract},
    {0x0fe00070, 0x07c00010, lift_insert},
    {0x0ff00010, 0x07400010, lift_opaque_long_product}, /* smlald, smlsld */
    {0x0f000010, 0x07000010, lift_opaque_product},      /* division, high and dual products */
    {0x0f000010, 0x06000010, lift_opaque},              /* lanes, saturation, reversals */
    {0x0c000000, 0x04000000, lift_word_or_byte},

    {0x0e000000, 0x08000000, a32_lift_multiple},
    {0x0f000000, 0x0a000000, lift_branch},
    {0x0f000000, 0x0b000000, lift_call},
    {0x0f000000, 0x0f000000, a32_lift_system_call},
    {0, 0, a32_lift_coprocessor},
};

void a32_lift_arm(struct lift *lift, uint32_t word)
{
    arm_lift_form(lift, forms, word);
}
