#include "arch/x86/lift.h"

const struct pl_lifter pl_lifter_x86_64 = {
    .capstone = CS_ARCH_X86,
    .modes = {CS_MODE_64},
    .syntax = CS_OPT_SYNTAX_ATT,
    .lift = x86_lift,
    .lift_common = x86_lift_common,
    .measure = x86_measure,
};
