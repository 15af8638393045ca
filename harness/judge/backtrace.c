/* The physical frames of every sample equal the shadow stack's. */
#include "harness/judge/stack_trial.h"

static void run(const struct trial *trial, struct verdict *verdict)
{
    run_stack_trial(trial, verdict, NULL, false);
}

static const struct judge backtrace = {"backtrace", FROM_STACKS, stack_settings, run,
                                       golden_frame_accepts};
REGISTER(judge, backtrace);
