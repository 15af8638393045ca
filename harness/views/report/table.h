/* A report's rows, as text laid out like perf report's, or as JSON. */
#ifndef PLUMBLINE_HARNESS_VIEWS_REPORT_TABLE_H
#define PLUMBLINE_HARNESS_VIEWS_REPORT_TABLE_H

#include "harness/views/report/graph.h"

struct table_options {
    const struct key_list *keys;
    bool children;
    gboolean show_samples, show_period;
    double limit; /* rows with a smaller percentage are left out */
    struct graph_options graph;
};

void print_table(const struct tree *tree, const struct table_options *options);
void print_table_json(const struct tree *tree, const struct table_options *options);

#endif
