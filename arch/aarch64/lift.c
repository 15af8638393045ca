#include "arch/lift.h"

const struct pl_lifter pl_lifter_aarch64 = {
    .capstone = CS_ARCH_ARM64,
    .modes = {CS_MODE_ARM},
    .lift = lift_clobber_all,
};
