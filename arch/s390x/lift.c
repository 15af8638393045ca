#include "arch/lift.h"

const struct pl_lifter pl_lifter_s390x = {
    .capstone = CS_ARCH_SYSZ,
    .modes = {CS_MODE_BIG_ENDIAN},
    .lift = lift_clobber_all,
};
