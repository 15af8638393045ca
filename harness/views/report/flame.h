/* Whole stacks: folded into lines, or drawn. The tree's only key must be comm. */
#ifndef PLUMBLINE_HARNESS_VIEWS_REPORT_FLAME_H
#define PLUMBLINE_HARNESS_VIEWS_REPORT_FLAME_H

#include "harness/views/report/profile.h"

/* Stacks are weighed by their samples, or with by_period by the sum of their periods. */
void print_folded(const struct tree *tree, bool by_period);
bool write_flame_graph(const struct tree *tree, bool by_period, const char *path,
                       struct pl_error *error);

#endif
