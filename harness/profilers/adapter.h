/* What adapters share. An adapter's file names its struct to REGISTER(adapter, ...). */
#ifndef PLUMBLINE_HARNESS_PROFILERS_ADAPTER_H
#define PLUMBLINE_HARNESS_PROFILERS_ADAPTER_H

#include "harness/profilers/profiler.h"
#include "harness/support/process.h"

/* Runs the profiler, with its standard output going to the file output, and its standard error to
 * OUTPUT.log. */
enum reply run_profiler(const struct profiler *profiler, const char *const *argv,
                        const char *output, struct pl_error *error);

/* The same, with a file for its standard input and an environment, each of which may be NULL. */
enum reply run_profiler_with(const struct profiler *profiler, struct process process,
                             struct pl_error *error);

/* How many bytes it may write in answer to the present question. */
uint64_t output_limit(const struct profiler *profiler);

/* Sets the reason, and returns REPLY_UNABLE. */
enum reply unable(struct pl_error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool question_has(const struct question *question, const char *argument);

/* Whether it is `script`, with no argument but --no-inline. */
bool asks_for_stacks(const struct question *question);

/* Both are new strings. */
char *question_truth(const struct question *question);
char *question_file(const struct question *question, const char *suffix); /* beside its output */

/* Writes value as a line, and takes over the reference. */
void write_json_line(FILE *stream, json_t *value);

/* Writes a file with a line for each item of an array. */
bool write_json_lines(const char *path, json_t *array, struct pl_error *error);

/* The name of the build of one of binutils' programs that knows the architecture; a new string. */
char *find_binutil(const struct pl_arch *arch, const char *name);

#endif
