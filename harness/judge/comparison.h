#ifndef PLUMBLINE_HARNESS_JUDGE_COMPARISON_H
#define PLUMBLINE_HARNESS_JUDGE_COMPARISON_H

#include <glib.h>

/* Adds a verdict's details. What append_side_by_side() wrote becomes a table of two columns, with
 * the rows that differ marked; other lines stay as they are. */
void page_add_details(GString *page, const char *details);

#endif
