/* Linux perf. Each of these answers one kind of question, as an adapter's ask() does. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_PERF_PERF_H
#define PLUMBLINE_HARNESS_PROFILERS_PERF_PERF_H

#include "harness/profilers/adapter.h"

enum reply perf_stacks(const struct profiler *profiler, const struct question *question,
                       struct pl_error *error);
enum reply perf_annotation(const struct profiler *profiler, const struct question *question,
                           struct pl_error *error);
enum reply perf_types(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error);

/* Runs perf with these arguments, which end with NULL. */
enum reply run_perf(const struct profiler *profiler, const char *const *arguments,
                    const char *output, struct pl_error *error);

/* Whether the run that wrote output said this on its standard error. */
bool perf_said(const char *output, const char *words);

bool perf_unwinds(const struct profiler *profiler, const struct pl_arch *arch);

/* The one that it is built for; the host's, if the program is a script. */
const struct pl_arch *arch_of_perf(const struct profiler *profiler);

#endif
