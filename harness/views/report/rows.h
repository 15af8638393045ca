/* A tree's samples, grouped by the values of the sort keys. */
#ifndef PLUMBLINE_HARNESS_VIEWS_REPORT_ROWS_H
#define PLUMBLINE_HARNESS_VIEWS_REPORT_ROWS_H

#include "harness/views/report/profile.h"

struct row {
    const struct table_cell *cells[MAX_KEYS];
    struct weight self;     /* of the samples that fell here */
    struct weight children; /* of those with it anywhere in their stack, each counted once */
    GPtrArray *sampled;     /* the nodes that make up self */
    GPtrArray *entered;     /* and children: where it appears with no ancestor that also does */
    bool is_open;           /* while the tree is walked */
};

/* The heaviest first. Without children, only rows in which samples fell. */
GPtrArray *rows_of(const struct tree *tree, bool children);

#endif
