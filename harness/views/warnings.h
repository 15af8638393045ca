/* The library's warnings. Threads that share an image meet the same faults, so each is said once.
 */
#ifndef PLUMBLINE_HARNESS_VIEWS_WARNINGS_H
#define PLUMBLINE_HARNESS_VIEWS_WARNINGS_H

#include <glib.h>

/* A pl_log_handler. */
void show_warning(void *data, const char *message);

/* Has this thread's warnings added to an array of strings, until it is called with NULL. Another
 * thread can then show them in their place in the output. */
void hold_warnings(GPtrArray *messages);

#endif
