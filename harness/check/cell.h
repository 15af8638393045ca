/* One fixture, built and run for one target. */
#ifndef PLUMBLINE_HARNESS_CHECK_CELL_H
#define PLUMBLINE_HARNESS_CHECK_CELL_H

#include "harness/check/corpus.h"
#include "harness/check/result.h"

struct check_options {
    const struct profiler *profiler;
    const char *work; /* absolute */
    bool strict;      /* a missing tool is a failure */
    bool update;
    bool keep;                   /* the folders of cells that pass, too */
    const char *const *repeat;   /* how a command that runs a cell again starts */
    const struct corpus *corpus; /* where the cells are, already built and recorded; or NULL */
    struct corpus *new_corpus;   /* where to put them, with no profiler to judge; or NULL */
};

/* A check's verdict against the truth, or the reason that it has none. */
struct outcome {
    struct verdict verdict;
    bool judged;
    bool unable;      /* the profiler does not do what the check is about */
    unsigned lacking; /* the details that its frames are without */
};

struct cell {
    const struct fixture *fixture;
    struct target target;
    struct share share;
    char *folder;             /* NULL if it never got that far */
    struct outcome *outcomes; /* one for each of the fixture's checks */
    GPtrArray *results;
};

void cell_run(struct cell *cell, const struct check_options *options);

/* Whether a check's answer may be stored as a golden. */
bool cell_has_true_wording(const struct cell *cell, unsigned check);

/* Compares with the goldens, fills in the results, and removes the folder unless it is to stay. */
void cell_conclude(struct cell *cell, const struct check_options *options);

void cell_clear(struct cell *cell);

#endif
