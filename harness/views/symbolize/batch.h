/*
 * Questions to symbolize, answered in their order on standard output. All that are waiting are
 * looked up together, in order of address and on all cores if they are many. None waits for more.
 */
#ifndef PLUMBLINE_HARNESS_VIEWS_SYMBOLIZE_BATCH_H
#define PLUMBLINE_HARNESS_VIEWS_SYMBOLIZE_BATCH_H

#include "harness/views/symbolize/answer.h"

struct batch;

/* The style must outlive it. */
struct batch *batch_new(const char *path, const char *sysroot, const struct answer_style *style,
                        struct pl_error *error);
void batch_free(struct batch *batch);

/* Text that is no address is complained of but still answered, so that a program on the other end
 * of a pipe stays in step. */
void batch_add(struct batch *batch, const char *text);
void batch_answer(struct batch *batch);

/* Adds and answers each line that is not blank, up to the end of the input. */
bool batch_answer_lines(struct batch *batch, int descriptor, struct pl_error *error);

/* Whether every text was an address. */
bool batch_was_valid(const struct batch *batch);

#endif
