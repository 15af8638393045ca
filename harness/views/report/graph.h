/* The tree of callers or callees under a row of a report. */
#ifndef PLUMBLINE_HARNESS_VIEWS_REPORT_GRAPH_H
#define PLUMBLINE_HARNESS_VIEWS_REPORT_GRAPH_H

#include "harness/views/report/rows.h"

enum direction {
    TO_NOWHERE,
    TO_CALLERS,
    TO_CALLEES,
};

struct graph_options {
    enum direction direction;
    double threshold; /* branches with a smaller percentage of all samples are left out */
};

/* Of the row's children, or else of its own samples. Towards callees, those start at the outermost
 * frame. */
void append_graph(GString *out, const struct graph_options *options, const struct tree *tree,
                  const struct row *row, bool children);

#endif
