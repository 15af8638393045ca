#include "arch/lift.h"

const struct pl_lifter pl_lifter_ppc64le = {
    .capstone = CS_ARCH_PPC,
    .modes = {CS_MODE_64},
    .lift = lift_clobber_all,
};
