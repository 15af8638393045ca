/* What `check` finds. */
#ifndef PLUMBLINE_HARNESS_CHECK_RESULT_H
#define PLUMBLINE_HARNESS_CHECK_RESULT_H

#include "harness/check/fixture.h"

/* Where a shard's result belongs, so that `merge` can tell that it has them all. */
struct share {
    char matrix[13]; /* a digest of the cells of all the shards; empty if there are no shards */
    int cell, cells;
};

/* One check in one cell, held against one thing. Its text is safe to print. */
struct result {
    char *fixture;
    char *arch;
    char *compiler;
    char *flags;
    char *check;
    char *against; /* "truth" or "golden" */
    enum status status;
    char *reason; /* the rest may be NULL */
    char *details;
    char *folder; /* kept, after a failure */
    char *repeat; /* the command that runs the cell again */
    json_t *figures;
    bool unable; /* skipped because the profiler does not do this */
    struct share share;
};

void result_free(struct result *result);

/* Such as "inet_pton s390x gcc -O2 backtrace (truth)". */
char *result_title(const struct result *result);

const char *status_name(enum status status);

/* Whether it is a failure or an error. */
bool needs_attention(enum status status);

/* results is an array of struct result. */
void count_results(const GPtrArray *results, unsigned counts[STATUS_COUNT]);

/* Lines that sum the results up. The last is such as "3 passed, 0 failed, 1 skipped". */
char *describe_totals(const GPtrArray *results);

/* Reads what the json format printed. */
GPtrArray *read_results(const char *path, struct pl_error *error);

/* As printable(), but lines stay lines. */
char *printable_block(const char *text);

/* A way to print results. Its file names it to REGISTER(format, ...). */
struct format {
    const char *name;
    void (*print)(const GPtrArray *results);
};

/* The reason and details of a failure, and how to look into it; each line starts with prefix. */
char *describe_failure(const struct result *result, const char *prefix);

#endif
