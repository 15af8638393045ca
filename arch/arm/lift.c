#include "arch/lift.h"

const struct pl_lifter pl_lifter_arm = {
    .capstone = CS_ARCH_ARM,
    .modes = {CS_MODE_ARM, CS_MODE_THUMB},
    .lift = lift_clobber_all,
};
