/* The words for how a frame was found, and for why a backtrace ends. */
#include "engine/plumbline.h"

const char *pl_via_name(enum pl_via via)
{
    static const char *const names[] = {
        [PL_VIA_SAMPLE] = "sample",
        [PL_VIA_CALLCHAIN] = "callchain",
        [PL_VIA_CFI] = "cfi",
        [PL_VIA_SIGNAL] = "signal",
        [PL_VIA_TABLE] = "exidx",
        [PL_VIA_CODE] = "code",
        [PL_VIA_FRAME_POINTER] = "frame-pointer",
        [PL_VIA_GO] = "gopclntab",
    };
    return names[via];
}

const char *pl_stack_end_name(enum pl_stack_end end)
{
    static const char *const names[] = {
        [PL_END_COMPLETE] = "complete",         [PL_END_NO_STACK] = "no-stack",
        [PL_END_CALLCHAIN] = "callchain",       [PL_END_MAX_STACK] = "max-stack",
        [PL_END_STACK_COPY] = "stack-copy",     [PL_END_NO_IMAGE] = "no-image",
        [PL_END_NO_RULE] = "no-rule",           [PL_END_NO_REGISTER] = "no-register",
        [PL_END_IMPLAUSIBLE] = "implausible",   [PL_END_OVERWRITTEN] = "overwritten",
        [PL_END_STACK_SWITCH] = "stack-switch",
    };
    return names[end];
}
