/* The jumps of a listing, drawn in its margin. */
#ifndef PLUMBLINE_HARNESS_VIEWS_ANNOTATE_ARROWS_H
#define PLUMBLINE_HARNESS_VIEWS_ANNOTATE_ARROWS_H

#include <glib.h>
#include <stdbool.h>

/* In pixels. The listing has one row of headings, and every row is this high. */
#define ROW_HEIGHT 20

struct jump {
    unsigned from, to; /* rows, from 0 */
    bool through_table;
};

/* Adds one SVG image, and sorts jumps, an array of struct jump. All the jumps to a row share one
 * arrow. Returns how many arrows there was no room for. */
unsigned page_add_arrows(GString *page, GArray *jumps, unsigned row_count);

#endif
