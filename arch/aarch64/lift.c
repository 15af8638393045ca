/* Sorts A64 instructions into their groups. */
#include "arch/aarch64/lifter.h"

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

const struct pl_lifter pl_lifter_aarch64 = {
    .capstone = CS_ARCH_ARM64,
    .modes = {CS_MODE_ARM},
    .lift = lift_instruction,
};
