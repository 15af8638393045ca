/* Sorts A64 instructions into their groups. */
#include "arch/aarch64/lifter.h"

#include <glib.h>

static const struct arm_form groups[] = {
    {0xffff0000, 0x00000000, arm_lift_trap}, /* udf */
    {0x1c000000, 0x10000000, a64_lift_integer},
    {0x0e000000, 0x0a000000, a64_lift_integer},
    {0x1c000000, 0x14000000, a64_lift_control},
    {0x0a000000, 0x08000000, a64_lift_memory},
    {0, 0, a64_lift_vector},
};

static void lift_instruction(struct lift *lift)
{
    arm_lift_form(lift, groups, lift_encoding(lift, 4));
}

static const char *register_name(const struct lift *lift, pl_reg reg)
{
    return reg ? lift->arch->registers[reg].name : "xzr";
}

/* capstone lacks stgp, with which clang fills a tagged stack slot. */
static bool rescue(struct lift *lift)
{
    /* What comes before the offset and after it, for each way of indexing. */
    static const char *const brackets[4][2] = {[1] = {"]", ""}, [2] = {"", "]"}, [3] = {"", "]!"}};
    uint32_t word = lift_encoding(lift, 4);
    const char *const *bracket = brackets[lift_bits(word, 24, 23)];

    if ((word & 0xfe400000) != 0x68000000 || !bracket[0])
        return false;
    lift->out->size = 4;
    g_snprintf(lift->out->text, sizeof(lift->out->text), "stgp %s, %s, [%s%s, #%d%s",
               register_name(lift, a64_register(word, A64_RT)),
               register_name(lift, a64_register(word, A64_RT2)),
               register_name(lift, a64_register_or_sp(word, A64_RN)), bracket[0],
               16 * (int)lift_signed_bits(word, 21, 15), bracket[1]);
    a64_lift_memory(lift, word);
    return true;
}

const struct pl_lifter pl_lifter_aarch64 = {
    .capstone = CS_ARCH_ARM64,
    .modes = {CS_MODE_ARM},
    .lift = lift_instruction,
    .rescue = rescue,
};
