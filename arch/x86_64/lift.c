#include "arch/lift.h"

const struct pl_lifter pl_lifter_x86_64 = {
    .capstone = CS_ARCH_X86,
    .modes = {CS_MODE_64},
    .lift = lift_clobber_all,
};
