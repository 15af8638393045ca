/*
 * The frame that every page shares. A page is one file with no script, and its content security
 * policy lets it load nothing and use no style but its own sheet.
 */
#ifndef PLUMBLINE_HARNESS_SUPPORT_PAGE_H
#define PLUMBLINE_HARNESS_SUPPORT_PAGE_H

#include "harness/support/error.h"

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

/* Starts a page with its heading. style adds to the shared sheet. */
GString *page_new(const char *title, const char *style);

/* The format is markup. Every argument is escaped, for an element or a quoted attribute. */
void page_add(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Ends the page, puts it in place of path, and frees it. */
bool page_finish(GString *page, const char *path, struct pl_error *error);

/* The class that colours part by its share of the hottest: "heat0" for none, up to "heat9". */
const char *heat_class(double part, double hottest);
void page_add_heat_legend(GString *page, const char *unit);

/* Lists the objects by their samples, their `dso` and the name under key. Each links to the
 * element "KEY-INDEX". A single object needs no list. */
void page_add_contents(GString *page, const json_t *array, const char *key);

/* 0 for a whole of 0. */
double percent_of(double part, double whole);

/* Members of a JSON object. One that is absent or of another type gives absent, or 0. */
const char *field_text(const json_t *object, const char *key, const char *absent);
uint64_t field_count(const json_t *object, const char *key);

#endif
