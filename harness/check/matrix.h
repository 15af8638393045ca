/* Finds fixtures, and runs their cells. */
#ifndef PLUMBLINE_HARNESS_CHECK_MATRIX_H
#define PLUMBLINE_HARNESS_CHECK_MATRIX_H

#include "harness/check/cell.h"

/* Each operand is a fixture's folder, a folder with fixtures below it, or the name of one that
 * comes with plumbline or is in the corpus; with none, all of those. corpus may be NULL. Returns an
 * array of struct fixture. */
GPtrArray *find_all_fixtures(const char *const *operands, const struct corpus *corpus,
                             struct pl_error *error);

/* The lists of names may be NULL, for no limit. */
struct selection {
    const char *const *architectures;
    const struct compiler *const *compilers;
    const char *const *flags;
    const struct corpus *corpus; /* only the cells that it has; NULL for no limit */
    unsigned shard, shards; /* every shards-th cell, from that at index shard; 0 for all of them */
};

/* Of all the shards together. */
unsigned count_cells(const GPtrArray *fixtures, const struct selection *selection);

/* Appends each struct result to results, in the order of the matrix. Fails only if a golden cannot
 * be written. */
bool run_matrix(const GPtrArray *fixtures, const struct selection *selection,
                const struct check_options *options, unsigned jobs, GPtrArray *results,
                struct pl_error *error);

#endif
