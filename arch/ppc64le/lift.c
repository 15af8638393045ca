/* Takes a Power instruction apart, and hands it to the file that knows its kind. */
#include "arch/ppc64le/instruction.h"

enum {
    PREFIX_OPCODE = 1,
};

static unsigned measure(const struct lift *lift)
{
    return lift_encoding(lift, 4) >> 26 == PREFIX_OPCODE ? 8 : 4;
}

static struct power_instruction take_apart(struct lift *lift)
{
    struct power_instruction in = {.lift = lift, .word = lift_encoding(lift, 4)};

    in.immediate = (int16_t)in.word;
    if (measure(lift) == 8) {
        in.prefix_word = in.word;
        in.prefix = POWER_PREFIX_8LS + power_field(&in, 6, 7);
        in.pc_relative = power_field(&in, 11, 11);
        in.word = lift_encoding(lift, 8) >> 32;
        in.immediate = lift_signed_bits(in.prefix_word, 17, 0) * 65536 + (uint16_t)in.word;
    }
    in.opcode = power_field(&in, 0, 5);
    in.rt = power_field(&in, 6, 10);
    in.ra = power_field(&in, 11, 15);
    in.rb = power_field(&in, 16, 20);
    in.extended = power_field(&in, 21, 30);
    return in;
}

static void dispatch(const struct power_instruction *in)
{
    if (!power_lift_integer(in) && !power_lift_access(in) && !power_lift_branch(in) &&
        !power_lift_other(in))
        lift_clobber_all(in->lift);
}

static void lift_instruction(struct lift *lift)
{
    struct power_instruction in = take_apart(lift);

    dispatch(&in);
}

static bool rescue(struct lift *lift)
{
    struct power_instruction in = take_apart(lift);

    lift->out->size = measure(lift);
    if (lift->out->size > lift->available || !power_describe(&in))
        return false;
    dispatch(&in);
    return true;
}

const struct pl_lifter pl_lifter_ppc64le = {
    .capstone = CS_ARCH_PPC,
    .modes = {CS_MODE_64},
    .lift = lift_instruction,
    .measure = measure,
    .rescue = rescue,
};
