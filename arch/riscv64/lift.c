#include "arch/lift.h"

const struct pl_lifter pl_lifter_riscv64 = {
    .capstone = CS_ARCH_RISCV,
    .modes = {CS_MODE_RISCV64 | CS_MODE_RISCVC},
    .lift = lift_clobber_all,
};
