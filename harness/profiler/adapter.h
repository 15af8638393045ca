/* What adapters share. An adapter's file names its struct to REGISTER(adapter, ...). */
#ifndef PLUMBLINE_HARNESS_ADAPTER_H
#define PLUMBLINE_HARNESS_ADAPTER_H

#include "harness/profiler/profiler.h"

/* Runs the profiler, with its standard output going to the file output, and its standard error
 * beside that. */
enum reply run_profiler(const struct profiler *profiler, const char *const *argv,
                        const char *output, struct pl_error *error);

#endif
