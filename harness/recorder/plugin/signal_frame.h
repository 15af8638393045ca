/* Makes the frame that QEMU gives a signal handler the same as the kernel's. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SIGNAL_FRAME_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SIGNAL_FRAME_H

#include "harness/recorder/plugin/state.h"

/* The state is that at the handler's first instruction, and its stack pointer may change. Returns
 * where the frame holds the registers of what was interrupted. */
uint64_t signal_frame_mend(struct state *state, bool has_siginfo);

#endif
