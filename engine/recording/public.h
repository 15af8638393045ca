#ifndef PLUMBLINE_ENGINE_RECORDING_PUBLIC_H
#define PLUMBLINE_ENGINE_RECORDING_PUBLIC_H

#include "engine/plumbline.h"

#pragma GCC visibility push(default)

/* The share of the input that has been read, from 0 to 1; negative for a pipe. */
double pl_recording_progress(const struct pl_recording *recording);

#pragma GCC visibility pop

#endif
