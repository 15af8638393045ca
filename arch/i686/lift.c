#include "arch/lift.h"

const struct pl_lifter pl_lifter_i686 = {
    .capstone = CS_ARCH_X86,
    .modes = {CS_MODE_32},
    .lift = lift_clobber_all,
};
